#include "cli/output.hpp"

#include <chrono>
#include <filesystem>
#include <list>
#include <ostream>
#include <set>

#include <fmt/core.h>

#include "base/file.hpp"
#include "report/answer_text.hpp"
#include "report/trace.hpp"
#include "studies/options.hpp"

namespace warpline {
namespace {

/// A progress line on the terminal, for a long run.
class Progress {
 public:
  Progress(const Console& console, bool wanted) : stream_(console.err), wanted_(wanted) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void clear() {
    if (std::exchange(shown_, start_) != start_) stream_ << "\r\x1B[K" << std::flush;
  }

  void update(Count done, Count total) {
    const Clock::time_point now = Clock::now();
    if (!wanted_ || done == 0 || now - shown_ < std::chrono::milliseconds(200)) return;
    shown_ = now;
    const double share = real(done) / real(total);
    const double seconds = std::chrono::duration<double>(now - start_).count();
    stream_ << fmt::format("\r{} of {} points ({:.0f}%), {:.0f} s left\x1B[K", done, total,
                           kPercent * share, seconds / share - seconds)
            << std::flush;
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::ostream& stream_;
  bool wanted_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
};

Style style_of(const Command& command, const Arguments& arguments) {
  using enum Command::Prints;
  if (const auto choice = arguments.parse({"format", "", Kind::choice, {}, &choices_of(Style{})}))
    return static_cast<Style>(std::get<Count>(*choice));
  const bool named_csv =
      command.prints == by_extension && arguments.find("output").value_or("").ends_with(".csv");
  return command.prints == csv || named_csv ? Style::csv : Style::table;
}

/// A warning if the output file's name promises another format than it gets.
std::optional<std::string> misnamed_output(Style style, const Arguments& arguments) {
  const std::string path = arguments.find("output").value_or("");
  const std::string extension = lowercase(std::filesystem::path(path).extension().string());
  if (extension == ".html") return path + " will not be a page; put `report` before the command";
  if (arguments.find("format") || (extension != ".csv" && extension != ".json") ||
      extension.substr(1) == name(style))
    return std::nullopt;
  return fmt::format("{} is written as {}; give --format {}", path, name(style),
                     extension.substr(1));
}

/// None of the files is written unless all can be opened. A trace or a graph that is sent to
/// standard output takes the place of the answer.
void write_answer(const Answer& answer, Style style, const Arguments& arguments,
                  const Context& context) {
  std::vector<std::pair<std::string, std::string>> files;  // a path, and its text
  if (const auto path = arguments.find("trace")) files.emplace_back(*path, chrome_trace(answer));
  if (const auto path = arguments.find("graphviz"))
    files.emplace_back(*path, dot_graph(*answer.timeline));
  const std::optional<std::string> own = arguments.find("output");
  if (own || std::ranges::none_of(files, [](const auto& file) { return file.first == "-"; }))
    files.emplace_back(own.value_or("-"), answer_text(answer, style));
  std::set<std::string> paths;
  std::list<Output> outputs;
  for (const auto& [path, text] : files) {
    if (!paths.insert(std::filesystem::absolute(path).lexically_normal()).second)
      throw InputError("two outputs are both '" + path + "'");
    outputs.emplace_back(context, path);
  }
  auto file = files.begin();
  for (Output& output : outputs) output.write(file++->second);
  for (Output& output : outputs) output.finish();
}

/// Warnings about contradictory hardware values. They cover the GPUs of --hw, after --set, and any
/// other hardware file that was read.
class HardwareWarnings {
 public:
  explicit HardwareWarnings(const Arguments& arguments)
      : given_(hardware_warnings(arguments)), checked_(InputLog::take_warnings()) {}

  /// Lets the caller drop a command's own copy of one of these warnings.
  [[nodiscard]] bool has(std::string_view warning) const { return contains(given_, warning); }

  [[nodiscard]] Sentences all() const {
    Sentences warnings = given_;
    for (const auto& [path, texts] : InputLog::take_warnings()) {
      if (checked_.contains(path)) continue;
      for (const std::string& text : texts) warnings.push_back(fmt::format("{}: {}", path, text));
    }
    return warnings;
  }

 private:
  Sentences given_;
  InputLog::Warnings checked_;
};

}  // namespace

void add_output_options(Command& command) {
  for (Command& child : command.children) add_output_options(child);
  if (!command.run || command.prints == Command::Prints::page) return;
  std::vector<Option>& options = command.options;
  options.push_back({"format",
                     fmt::format("table, csv or json (default {})", name(style_of(command, {}))),
                     "NAME", Arity::value, "Output", 0, choices_of(Style{}).names});
  if (!command.writes_output)
    options.push_back({"output", "write to this file, which is replaced only on success", "FILE",
                       Arity::value, "Output", 'o'});
  if (!command.has_timeline) return;
  options.push_back(
      {"trace", "also write a Chrome trace, which Perfetto opens", "FILE", Arity::value, "Output"});
  options.push_back(
      {"graphviz", "also write the graph in the DOT language", "FILE", Arity::value, "Output"});
}

int run_and_write(const Command& command, Arguments arguments, const Console& console) {
  const Style style = style_of(command, arguments);
  const bool fills_terminal = console.out_is_terminal && !arguments.find("output");
  Progress progress(console, console.err_is_terminal && !fills_terminal);
  const auto tell = [&](std::string_view kind, std::string_view text) {
    progress.clear();
    console.err << "warpline: " << kind << printable(text) << '\n';
  };
  const HardwareWarnings hardware(arguments);
  const auto warn_of_hardware = [&] {
    for (const std::string& warning : hardware.all()) tell("warning: ", warning);
  };
  const Context context{console.in,
                        console.out,
                        [&](std::string_view text) {
                          if (!hardware.has(text)) tell("warning: ", text);
                        },
                        [&](Count done, Count total) { progress.update(done, total); },
                        style == Style::table ? Context::Reader::table : Context::Reader::program,
                        [&](std::string_view text) { tell("note: ", text); }};
  if (command.prints == Command::Prints::page) {
    if (fills_terminal) throw InputError("output is missing: give -o FILE.html", "output");
    arguments.given.insert(arguments.given.begin(), {"output", "-"});
    command.run(arguments, context);
    warn_of_hardware();
    return 0;
  }

  const std::optional<Answer> answer = command.stream && style != Style::table
                                           ? command.stream(arguments, context, style)
                                           : command.run(arguments, context);
  warn_of_hardware();
  if (!answer) return 0;
  progress.clear();
  // A command with `writes_output` has written its own file. Its answer goes to standard output,
  // unless that file went there.
  const bool is_free = !command.writes_output || arguments.find("output") != "-";
  if (command.writes_output) arguments.take("output");
  if (const auto warning = misnamed_output(style, arguments)) context.warn(*warning);
  if (is_free) write_answer(*answer, style, arguments, context);
  const bool text_has_notes = style == Style::table || (style == Style::json && answer->details);
  for (const std::string& note :
       answer->announces_notes && !text_has_notes ? answer->notes() : Sentences())
    context.note(note);
  for (const std::string& failure : answer->failures) tell("", failure);
  return answer->failures.empty() ? 0 : kExitFailed;
}

}  // namespace warpline
