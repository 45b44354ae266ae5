// `warpline calibrate`: fits constants, and writes them as a hardware file.
#include <filesystem>

#include <fmt/core.h>

#include "studies/options.hpp"
#include "validation/calibration.hpp"
#include "validation/commands/commands.hpp"
#include "validation/runs/engine_fit.hpp"
#include "validation/runs/framework_fit.hpp"
#include "validation/runs/run_files.hpp"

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

Answer calibration_answer(const Calibration& calibration, const Rows& errors,
                          const std::string& output) {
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

/// The items of a repeatable option whose values are lists.
std::vector<std::string> listed(const Arguments& arguments, std::string_view option) {
  std::vector<std::string> items;
  for (const std::string& list : arguments.all(option)) {
    for (const std::string_view item : split(list, ',')) items.emplace_back(item);
  }
  return items;
}

struct FitToFiles {
  Calibration calibration;
  Rows errors;
  std::shared_ptr<const Platform> platform;  ///< the parent of the new hardware file
};

FitToFiles fit_to_kernels(const Arguments& arguments, std::span<const std::string> names,
                          const Context& context) {
  refuse_other_run_flags(arguments, "kernels");
  if (const auto models = arguments.find("hold_out"))
    throw InputError(
        "hold_out is '" + *models + "', which is for serving runs, and these are kernels",
        "hold_out");
  const std::vector<Measurement> rows =
      load_measurements(arguments.all("files"), arguments, context);
  const Calibration calibration = calibrate(rows, names);
  return {calibration, error_rows(calibration), rows.front().platform};
}

FitToFiles fit_to_runs(const Arguments& arguments, std::span<const std::string> names,
                       const Context& context) {
  const std::vector<MeasuredRun> runs =
      read_serving_runs(arguments.all("files"), arguments, context);
  const auto& platform = runs.front().platform;
  if (std::ranges::any_of(
          runs, [&](const MeasuredRun& run) { return !run.platform->is_like(*platform); })) {
    context.warn(
        "the runs are of several GPUs, which share the engines' costs; the file inherits from " +
        platform->name() + ", and its lines hold for the others too");
  }
  auto [calibration, errors] =
      calibrate_engines(runs, names, listed(arguments, "hold_out"), context);
  return {std::move(calibration), std::move(errors), platform};
}

FitToFiles fit_to_steps(const Arguments& arguments, std::span<const std::string> names,
                        const Context& context) {
  const std::vector<MeasuredStep> steps =
      read_training_steps(arguments.all("files"), arguments, context);
  const auto& platform = steps.front().platform;
  if (std::ranges::any_of(
          steps, [&](const MeasuredStep& step) { return !step.platform->is_like(*platform); })) {
    context.warn(
        "the steps are of several GPUs, which get the same values; the file inherits from " +
        platform->name());
  }
  const Calibration calibration = calibrate_frameworks(steps, names, listed(arguments, "hold_out"));
  return {calibration, error_rows(calibration), platform};
}

Answer run_calibrate(const Arguments& arguments, const Context& context) {
  const std::optional<std::string> output = arguments.find("output");
  const std::vector<std::string> files = arguments.all("files");
  if (files.empty()) throw InputError("calibrate needs a file of measurements", "files");
  if (!output) throw InputError("output is missing: give -o FILE.toml", "output");
  const std::vector<std::string> names = listed(arguments, "fit");
  const auto fit = names_serving_runs(files)     ? fit_to_runs
                   : names_training_steps(files) ? fit_to_steps
                                                 : fit_to_kernels;
  const auto [calibration, errors, platform] = fit(arguments, names, context);
  std::vector<std::string> sources = files;
  for (std::string& path : sources) path = fs::path(input_name(path)).filename();
  Output file(context, output);  // opened last, so that it can refuse to overwrite an input
  file.write(calibrated_file(calibration, parent_of(*platform, *output), join(sources)));
  file.finish();

  if (calibration.fitted_after.mean > kHopeless) {
    context.warn(
        fmt::format("the error is still {:.0f}%; check the rows' GPU, types and unit of time",
                    kPercent * calibration.fitted_after.mean));
  }
  if (!calibration.untouched.empty()) {
    context.warn("no measurement depends on these constants, so they are unchanged: " +
                 join(calibration.untouched));
  }
  if (calibration.fitted_after.rows < 2 * std::ssize(calibration.constants)) {
    context.warn(fmt::format("{} cannot pin down {}; measure more shapes, or name fewer with --fit",
                             counted(calibration.fitted_after.rows, "row"),
                             counted(std::ssize(calibration.constants), "constant")));
  }
  return calibration_answer(calibration, errors, *output);
}

}  // namespace

Command calibrate_command() {
  Command command{
      "calibrate",
      "Fit one GPU's or an engine's constants to measured times, and write a hardware file",
      {"calibrate mine.csv --hw h100 -o mine.toml",
       "calibrate mine.csv --fit launch.kernel,dram.efficiency -o mine.toml"},
      {{"fit",
        "keys to fit; PREFIX* matches several (default: every key with a fit range); repeatable",
        "LIST", Arity::values},
       {"hold_out",
        "models whose runs or steps are scored and not fitted, or none (default each third run)",
        "LIST", Arity::values}}};
  add_measurement_options(command,
                          "cases with a measured_us column, serving runs or training steps");
  add_run_options(command);
  command.options.push_back(
      {"output", "the hardware file to write (required)", "FILE", Arity::value, "Output", 'o'});
  command.has_page = false;
  command.writes_output = true;
  command.run = run_calibrate;
  return command;
}

}  // namespace warpline
