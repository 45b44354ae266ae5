#include "cli/app.hpp"

#include <filesystem>
#include <ostream>

#include "api/commands.hpp"
#include "base/cell.hpp"
#include "cli/command_line.hpp"
#include "cli/completion.hpp"
#include "cli/output.hpp"
#include "studies/sweep/sweep_file.hpp"
#include "validation/sass/command.hpp"
#include "workloads/transformer/model_file.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace warpline {
namespace {

namespace fs = std::filesystem;

/// Rewrites `report MODEL` as `report model MODEL`, and `report FILE` as `report predict FILE`.
void expand_report_shorthand(std::vector<std::string>& words) {
  if (words.size() < 2 || words[0] != "report" || words[1].starts_with('-')) return;
  const fs::path path = words[1];
  std::error_code ignored;
  const bool is_model = !model_shelf().builtin_name(words[1]).empty() ||
                        path.filename().string().ends_with("config.json") ||
                        (is_path(words[1]) && fs::exists(path / "config.json", ignored));
  if (is_model || is_path(words[1]))
    words.insert(words.begin() + 1, is_model ? "model" : "predict");
}

/// Inserts the file's command into `sweep FILE.toml ...` and `sweep --study FILE.toml ...`.
void expand_study_shorthand(std::vector<std::string>& words) {
  const std::size_t at =
      !words.empty() && words[0] == "report" ? 2 : 1;  // of the word after "sweep"
  if (words.size() <= at || words[at - 1] != "sweep") return;
  const auto insert = [&](const std::string& word) {
    words.insert(words.begin() + static_cast<Count>(at), word);
  };
  if (is_path(words[at]) && !words[at].starts_with('-')) insert("--study");
  if (words[at] == "--study" && words.size() > at + 1) insert(study_of_file(words[at + 1]).name);
}

/// Rewrites `import FILE`, where that is a disassembly, as `sass FILE`.
void expand_sass_shorthand(std::vector<std::string>& words) {
  if (words.size() > 1 && words[0] == "import" && is_sass_file(words[1])) words[0] = "sass";
}

Command program_commands(bool with_reports) {
  Command root = root_command(with_reports);
  add_output_options(root);
  return root;
}

}  // namespace

void keep_freed_memory() {
#ifdef __GLIBC__
  constexpr int kKeptBytes = 4 << 20;
  ::mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  ::mallopt(M_MMAP_THRESHOLD, kKeptBytes);
#endif
}

int run_app(std::vector<std::string> words, const Console& console) {
  const auto fail = [&](const std::exception& error, int status) {
    console.err << "warpline: " << printable(error.what()) << '\n';
    return status;
  };
  try {
    const InputLog inputs;
    if (!words.empty() && words.front() == "--complete") {
      for (const std::string& word :
           completions(program_commands(true), std::span(words).subspan(1)))
        console.out << word << '\n';
      return 0;
    }
    if (!words.empty() && lowercase(words.front()) == "report") words.front() = "report";
    expand_report_shorthand(words);
    expand_study_shorthand(words);
    expand_sass_shorthand(words);
    const Command root = program_commands(contains(words, "report"));
    return dispatch(root, std::move(words), console);
  } catch (const InputError& error) {
    return fail(error, kExitBadInput);
  } catch (const std::exception& error) {
    return fail(error, kExitFailed);
  }
}

}  // namespace warpline
