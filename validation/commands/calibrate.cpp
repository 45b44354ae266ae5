// `warpline calibrate`: fits constants, and writes them as a hardware file.
#include <filesystem>

#include <fmt/core.h>

#include "studies/options.hpp"
#include "validation/calibration.hpp"
#include "validation/commands/commands.hpp"

namespace warpline {
namespace {

namespace fs = std::filesystem;

constexpr double kHopeless = 0.5;  // a mean error that no mistuned constant explains

/// What the new file inherits from: a built-in name, or a path from the new file's folder.
std::string parent_of(const Platform& platform, const std::string& output) {
  if (platform.file().builtin) return platform.name();
  const fs::path path = fs::proximate(platform.name(), fs::absolute(output).parent_path());
  return is_path(path.string()) ? path : "." / path;
}

Rows constant_rows(const Calibration& calibration) {
  Rows rows({"key", "before", "after", "note"});
  for (const FittedConstant& constant : calibration.constants) {
    std::vector<std::string> notes;
    if (constant.at_bound) notes.emplace_back("at the end of its range");
    std::set<std::string> linked;
    for (const std::vector<std::string>& members : calibration.inseparable) {
      if (contains(members, constant.key.name)) linked.insert(members.begin(), members.end());
    }
    if (linked.erase(constant.key.name) > 0) {
      notes.push_back(linked.empty()
                          ? "barely constrained"
                          : "not separable from " + join(Names(linked.begin(), linked.end())));
    }
    const Dimension unit = constant.key.field->rule.unit;
    rows.add({constant.key.name, format_quantity(constant.before, unit, 4),
              format_quantity(constant.after, unit, 4), join(notes, "; ")});
  }
  return rows;
}

Rows error_rows(const Calibration& calibration) {
  Rows rows({"shapes", "rows", "before_mape_pct", "after_mape_pct"});
  const auto add = [&](std::string_view name, const ErrorSummary& before,
                       const ErrorSummary& after) {
    if (after.rows > 0) rows.add({name, after.rows, percent(before.mean), percent(after.mean)});
  };
  add("fitted", calibration.fitted_before, calibration.fitted_after);
  add("held out", calibration.held_out_before, calibration.held_out_after);
  return rows;
}

Answer calibration_answer(const Calibration& calibration, const std::string& output) {
  const Rows errors = error_rows(calibration);
  Answer answer{constant_rows(calibration)};
  answer.explain = [=](const Rows& constants, Explanation& out) {
    out.title = "Calibration";
    out.passages = {{"", constants}, {"", errors}, {"Wrote " + output + ", which --hw takes."}};
  };
  answer.details = [=](const Rows& constants) {
    Details details{Rows({"output"}), {{"constants", constants}, {"errors", errors}}};
    details.members.add({output});
    return details;
  };
  return answer;
}

Answer run_calibrate(const Arguments& arguments, const Context& context) {
  const std::optional<std::string> output = arguments.find("output");
  const std::vector<std::string> files = arguments.all("files");
  if (files.empty()) throw InputError("calibrate needs a file of measurements", "files");
  if (!output) throw InputError("output is missing: give -o FILE.toml", "output");
  std::vector<std::string> names;
  for (const std::string& list : arguments.all("fit")) {
    for (const std::string_view name : split(list, ',')) names.emplace_back(name);
  }
  const std::vector<Measurement> rows = load_measurements(files, arguments, context);
  const Platform& platform = *rows.front().platform;

  Output file(context, output);
  const Calibration calibration = calibrate(rows, names);
  std::vector<std::string> sources = files;
  for (std::string& path : sources) path = fs::path(input_name(path)).filename();
  file.write(calibrated_file(calibration, parent_of(platform, *output), join(sources)));
  file.finish();

  if (calibration.fitted_after.mean > kHopeless) {
    context.warn(
        fmt::format("the error is still {:.0f}%; check the rows' GPU, types and unit of time",
                    kPercent * calibration.fitted_after.mean));
  }
  if (!calibration.untouched.empty()) {
    context.warn("no row bears on these, which stay as they were: " + join(calibration.untouched));
  }
  if (calibration.fitted_after.rows < 2 * std::ssize(calibration.constants)) {
    context.warn(fmt::format("{} cannot pin down {}; measure more shapes, or name fewer with --fit",
                             counted(calibration.fitted_after.rows, "row"),
                             counted(std::ssize(calibration.constants), "constant")));
  }
  return calibration_answer(calibration, *output);
}

}  // namespace

Command calibrate_command() {
  Command command{
      "calibrate",
      "Fit one GPU's constants to measured times, and write a hardware file",
      {"calibrate mine.csv --hw h100 -o mine.toml",
       "calibrate mine.csv --fit launch.kernel,dram.efficiency -o mine.toml"},
      {{"fit", "keys to fit, or their start and a * (default: all with a fit range); repeatable",
        "LIST", Arity::values}}};
  add_measurement_options(command, "cases with a measured_us column");
  command.options.push_back(
      {"output", "the hardware file to write (required)", "FILE", Arity::value, "Output", 'o'});
  command.has_page = false;
  command.writes_output = true;
  command.run = run_calibrate;
  return command;
}

}  // namespace warpline
