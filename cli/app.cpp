#include "cli/app.hpp"

#include <ostream>

#include "base/cell.hpp"
#include "cli/command_line.hpp"
#include "cli/commands/commands.hpp"
#include "cli/completion.hpp"
#include "cli/sweep/study.hpp"

namespace warpline {
namespace {

/// `report` copies most of the others, so it is left empty unless it is needed.
Command root_command(bool with_reports) {
  Command root{
      .name = "warpline",
      .summary = "How long does this take on a GPU, what limits it, and what if?",
      .examples = {"gemm --hw h100 --m 4096 --n 8192 --k 8192 --dtype fp8",
                   "sweep gemm --hw h100,b200 --m 1:4096:x2 --n 8192 --k 8192",
                   "report model llama3-70b --hw h100 --tp 8 -o llama.html", "gemm --help"}};
  for (const Subject& subject : subjects()) root.children.push_back(subject.command);
  for (const auto make :
       {numerics_command, corun_command, model_command, predict_command, sweep_command,
        search_command, hw_command, import_command, validate_command, calibrate_command}) {
    root.children.push_back(make());
  }
  root.children.push_back(report_command(with_reports ? root.children : std::vector<Command>()));
  return root;
}

}  // namespace

int run_app(std::vector<std::string> words, const Console& console) {
  const auto fail = [&](const std::exception& error, int status) {
    console.err << "warpline: " << printable(error.what()) << '\n';
    return status;
  };
  try {
    const InputLog inputs;
    if (!words.empty() && words.front() == "--complete") {
      for (const std::string& word : completions(root_command(true), std::span(words).subspan(1)))
        console.out << word << '\n';
      return 0;
    }
    expand_report_shorthand(words);
    expand_study_shorthand(words);
    const Command root = root_command(contains(words, "report"));
    return dispatch(root, std::move(words), console);
  } catch (const InputError& error) {
    return fail(error, kExitBadInput);
  } catch (const std::exception& error) {
    return fail(error, kExitFailed);
  }
}

}  // namespace warpline
