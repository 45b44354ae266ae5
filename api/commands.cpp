#include "api/commands.hpp"

#include <fmt/core.h>

#include "api/several_gpus.hpp"
#include "studies/commands.hpp"
#include "studies/question.hpp"
#include "studies/sweep/sweep.hpp"
#include "studies/wording.hpp"
#include "validation/commands/commands.hpp"
#include "validation/sass/command.hpp"

namespace warpline {
namespace {

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains(std::string_view("_-+=.,:/%@"), static_cast<char>(c));
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + '\'';
}

Names children_of(const Command& command) {
  Names names;
  for (const Command& child : command.children) names.emplace_back(child.name);
  return names;
}

Command sweep_commands() {
  Command sweep{
      "sweep",
      "Run a command over lists (a,b,c) and ranges (1:1000, 0:4096:+128, 128:8192:x2) of "
      "any parameter or --set value, or a TOML study",
      {"sweep gemm --hw h100,b200 --m 1:8192:x2 --n 8192 --k 8192 --dtype bf16,fp8",
       "sweep gemm --hw b200 --m 64 --n 8192 --k 8192 --set dram.bandwidth=1x:2x:+0.25x",
       "sweep attention --hw b200 --q-len 8192 --heads 32 --head-dim 64,128 --emulated-exp 0,0.25",
       "sweep examples/fp4_crossover.toml --shard 1/8 --jobs 4 -o part1.csv", "sweep gemm --help"}};
  for (const StudyInfo& info : studies()) {
    Command& child = sweep.children.emplace_back(sweep_command(info));
    child.stream = std::bind_front(stream_sweep, info.name);
    std::ranges::copy_if(sweep.examples, std::inserter(child.examples, child.examples.begin()),
                         [&](const std::string& words) {
                           return words.starts_with("sweep " + info.name + " --hw");
                         });
  }
  return sweep;
}

}  // namespace

Command root_command(bool with_reports) {
  Command root{
      .name = "warpline",
      .summary = "How long does this take on a GPU, what limits it, and what if?",
      .examples = {"gemm --hw h100 --m 4096 --n 8192 --k 8192 --dtype fp8",
                   "sweep gemm --hw h100,b200 --m 1:4096:x2 --n 8192 --k 8192",
                   "report model llama3-70b --hw h100 --tp 8 -o llama.html", "gemm --help"}};
  for (const StudyInfo& info : studies()) root.children.push_back(study_command(info));
  for (const auto make : {numerics_command, model_command, predict_command, compare_command,
                          sweep_commands, search_command, hw_command, import_command, sass_command,
                          validate_command, calibrate_command})
    root.children.push_back(make());
  std::ranges::find(root.children, "predict", &Command::name)->stream = stream_predictions;
  root.children.push_back(with_reports ? report_command(root.children) : report_command({}));
  // `report` loops over the GPUs itself, so `serve` is wrapped only after `report` has copied it.
  Command& serve = *std::ranges::find(root.children, "serve", &Command::name);
  serve.run = [run = std::move(serve.run)](const Arguments& arguments, const Context& context) {
    return on_each_gpu(run, arguments, context);
  };
  return root;
}

std::pair<const Command*, std::string> take_command(const Command& root,
                                                    std::vector<std::string>& words) {
  const Command* command = &root;
  std::string path = root.name;
  for (; !command->run && !words.empty() && !words.front().starts_with('-');
       words.erase(words.begin())) {
    const auto found =
        std::ranges::find(command->children, canonical_name(words.front()), &Command::name);
    if (found != command->children.end()) {
      command = &*found;
      path += " " + command->name;
      continue;
    }
    const Names children = children_of(*command);
    if (std::ranges::find(root.children, words.front(), &Command::name) == root.children.end())
      throw InputError(unknown("command", words.front(), children));
    throw InputError(
        fmt::format("'{}' does not take '{}'; it takes {}", path, words.front(), join(children)));
  }
  return {command, path};
}

std::string missing_command(const Command& group, const std::string& path) {
  return fmt::format("'{}' needs a command: {}", path, join(children_of(group)));
}

std::string command_line(std::string path, const std::vector<Option>& options,
                         const Arguments& arguments) {
  for (const auto& [name, text] : arguments.given) {
    if (name == "output" && text == "-") continue;
    const auto option =
        std::ranges::find(options, name, &Option::name);  // none for a kernel's size
    if (option == options.end() || !option->is_positional())
      path += name == "output" ? " -o" : ' ' + flag_of(name);
    path += ' ' + shell_word(text);
  }
  return path;
}

}  // namespace warpline
