#include "validation/runs/framework_fit.hpp"

#include <cmath>

#include <fmt/core.h>

#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr std::size_t kEveryThird = 3;
constexpr int kMostFrameworkIterations = 12;
/// The pull towards the starting values. It keeps a small set of steps from moving the constants
/// that they do not constrain.
constexpr double kFrameworkPull = 1e-5;

using Steps = std::vector<const MeasuredStep*>;

/// Logarithms of predicted over measured time, with the keys at the exponentials of `logs`.
Numbers step_log_ratios(const Steps& steps, const std::vector<Platform::Key>& keys,
                        const Numbers& logs) {
  std::map<const Platform*, Platform> changed;
  Numbers ratios;
  ratios.reserve(steps.size());
  for (const MeasuredStep* step : steps) {
    const auto [entry, is_new] = changed.try_emplace(step->platform.get(), *step->platform);
    Platform& platform = entry->second;
    for (std::size_t i = 0; is_new && i < keys.size(); ++i)
      Unknowns({platform.key(keys[i].name)}, platform).assign(platform, 0, std::exp(logs[i]));
    const double seconds = at_place(
        step->place, [&] { return train(*step->model, step->request, platform).seconds(); });
    ratios.push_back(std::log(seconds / step->seconds));
  }
  return ratios;
}

ErrorSummary summary_of(Numbers log_ratios) {
  for (double& ratio : log_ratios) ratio = std::expm1(ratio);
  return summarise(std::move(log_ratios));
}

std::vector<std::string> host_costs_of(const Steps& steps) {
  std::vector<std::string> patterns;
  for (const MeasuredStep* step : steps) {
    const std::string& framework = step->request.run.framework;
    const std::string pattern = Framework::family().prefix(framework) + '*';
    if (!framework.empty() && framework != kIdealFramework && !contains(patterns, pattern))
      patterns.push_back(pattern);
  }
  if (!patterns.empty()) return patterns;
  throw InputError("framework is missing: give one whose host costs are to be fitted", "framework");
}

}  // namespace

Calibration calibrate_frameworks(std::span<const MeasuredStep> steps,
                                 std::span<const std::string> names,
                                 std::span<const std::string> held_out) {
  Steps fitted;
  Steps others;
  std::vector<std::string> unmet(held_out.begin(), held_out.end());
  std::erase(unmet, "none");
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::string model = file_label(steps[i].model->name);
    std::erase(unmet, model);
    const bool is_held_out = held_out.empty() ? i % kEveryThird == 1 && steps.size() >= kEveryThird
                                              : contains(held_out, model);
    (is_held_out ? others : fitted).push_back(&steps[i]);
  }
  if (!unmet.empty())
    throw InputError(fmt::format("hold_out has '{}', which is no step's model", unmet.front()),
                     "hold_out");
  if (fitted.empty()) throw InputError("hold_out leaves no step to fit", "hold_out");

  const Platform& platform = *steps.front().platform;
  const std::vector<Platform::Key> keys =
      names.empty() ? keys_to_fit(platform, host_costs_of(fitted)) : keys_to_fit(platform, names);
  FitProblem problem{
      .residuals = [&](const Numbers& logs) { return step_log_ratios(fitted, keys, logs); },
      .most_iterations = kMostFrameworkIterations,
      .pull = kFrameworkPull};
  for (const Platform::Key& key : keys) add_unknown(problem, platform, key);

  Calibration result{.settings = platform.changes(),
                     .fitted_before = summary_of(step_log_ratios(fitted, {}, {})),
                     .held_out_before = summary_of(step_log_ratios(others, {}, {}))};
  const FitResult fit = fit_least_squares(problem);
  add_fitted(result, keys, problem, fit, platform);
  result.fitted_after = summary_of(step_log_ratios(fitted, keys, fit.solution));
  result.held_out_after = summary_of(step_log_ratios(others, keys, fit.solution));
  return result;
}

}  // namespace warpline
