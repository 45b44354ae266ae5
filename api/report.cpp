// `report`: another command's answer as one HTML page.
#include <deque>
#include <filesystem>

#include <fmt/core.h>

#include "api/commands.hpp"
#include "api/several_gpus.hpp"
#include "report/html/page.hpp"
#include "studies/commands.hpp"
#include "studies/wording.hpp"
#include "validation/commands/commands.hpp"

namespace warpline {
namespace {

namespace fs = std::filesystem;

/// Writes the page and any charts. No file appears under its name until all have been written.
void write_files(const Page& page, const Arguments& arguments, const Context& context) {
  const std::optional<std::string> output = arguments.find("output");
  const std::string type = lowercase(fs::path(output.value_or("")).extension().string());
  if (contains(Names{".pdf", ".png", ".jpg", ".csv", ".json", ".xlsx"}, type))
    throw InputError(
        fmt::format("output is '{}', and a report is .html or .svg. --charts writes CSV, and a "
                    "browser prints PDF",
                    *output),
        "output");
  const auto chart = std::ranges::find_if(
      page.sections, [](const Section& section) { return !section.wide.empty(); });
  std::deque<Output> files;
  files.emplace_back(context, output)
      .write(type == ".svg" && chart != page.sections.end() ? svg_of(page, *chart) : html_of(page));
  if (const std::optional<std::string> folder = arguments.find("charts")) {
    std::error_code ignored;
    fs::create_directories(*folder, ignored);
    for (std::size_t place = 1; const Section& section : page.sections) {
      const std::string stem = fs::path(*folder) / section.file_name(place++);
      files.emplace_back(context, stem + ".csv").write(rows_text(*section.rows, Style::csv));
      if (!section.wide.empty())
        files.emplace_back(context, stem + ".svg").write(svg_of(page, section));
    }
  }
  for (Output& file : files) file.finish();
}

/// The command that writes another's answer as a page. `path` is the words before its name.
Command page_command(const Command& other, const std::string& path) {
  Command command{.name = other.name, .summary = other.summary, .prints = Command::Prints::page};
  command.examples = {fmt::format("report {} -o page.html", other.examples.front())};
  for (const Command& child : other.children)
    command.children.push_back(page_command(child, path + ' ' + other.name));
  if (!other.run) return command;

  command.further_options = other.further_options;
  const bool is_sweep = path.ends_with("sweep");
  std::ranges::copy_if(
      other.options, std::back_inserter(command.options), [](const Option& option) {
        return option.group != "Output" && option.name != "shard" && option.name != "jobs";
      });
  // A sweep compares GPUs through its axes, and `compare` through its candidates.
  const bool runs_each_gpu = !is_sweep && other.name != "compare";
  if (is_sweep)
    command.options.push_back(
        {"metric", "the column to draw (default the time; for dropout, the overlap's speed-up)",
         "NAME"});
  if (runs_each_gpu) command.option("hw")->help += "; a list compares them";
  command.options.insert(
      command.options.end(),
      {{"output", "the page, or with .svg its first chart", "FILE", Arity::value, "Output", 'o'},
       {"charts", "also write each chart as SVG, and its data as CSV, in this folder", "FOLDER",
        Arity::value, "Output"}});
  command.run = [=, run = other.run, name = other.name, options = command.options](
                    const Arguments& arguments, const Context& outer) {
    Sentences warnings;  // each goes on the page too, once
    Context context{.in = outer.in,
                    .out = outer.out,
                    .warn =
                        [&](std::string_view text) {
                          if (!contains(warnings, text)) outer.warn(warnings.emplace_back(text));
                        },
                    .reader = Context::Reader::page};
    // A page needs only some of a sweep's columns, and none of predict's. A library caller gets
    // all.
    const bool wants_rows = outer.reader == Context::Reader::program;
    if (wants_rows && is_sweep) context.reader = outer.reader;
    Answer answer = runs_each_gpu ? on_each_gpu(run, arguments, context) : run(arguments, context);
    if (wants_rows && answer.rows.columns().empty()) {
      context.reader = outer.reader;
      answer.rows = on_each_gpu(run, arguments, context).rows;
    }
    answer.warnings = warnings;
    answer.command = command_line(fmt::format("warpline {} {}", path, name), options, arguments);
    if (arguments.find("output") || arguments.find("charts"))
      write_files(page_of(answer), arguments, context);
    return answer;
  };
  return command;
}

}  // namespace

Command report_command(const std::vector<Command>& others) {
  Command report{
      "report",
      "Write another command's answer as one HTML page, with charts",
      {"report gemm --hw h100,b200 --m 4096 --n 8192 --k 8192 -o gemm.html",
       "report model path/to/config.json --hw h100 -o model.html",
       "report predict trace.json.gz -o trace.html", "report validate mine.csv -o error.html"}};
  for (const Command& other : others) {
    if (!other.has_page) continue;
    Command drawn = other.name == "model" ? model_roofline_command() : other;
    if (other.name == "import") drawn.run = predict_command().run;  // its page predicts the kernels
    report.children.push_back(page_command(drawn, "report"));
  }
  return report;
}

}  // namespace warpline
