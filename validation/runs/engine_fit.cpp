#include "validation/runs/engine_fit.hpp"

#include <cmath>
#include <mutex>

#include <fmt/core.h>

#include "studies/wording.hpp"
#include "validation/least_squares.hpp"

namespace warpline {
namespace {

const Names& host_costs() {
  static const Names names{"step", "request", "launch", "arrival", "arrival_token", "reply"};
  return names;
}

constexpr std::size_t kHeldOutEvery = 3;
constexpr int kMostEngineIterations = 6;  // each runs the queue seven times for each run
/// The pull towards the starting values, which is divided by the number of fitted runs. It keeps a
/// small set of runs from moving the constants that they do not constrain.
constexpr double kEnginePull = 0.003;

/// A run and its simulator, which is reused because GPU step times do not depend on host costs.
struct Rerun {
  explicit Rerun(const MeasuredRun& run)
      : traffic(traffic_of(run.request)),
        simulator(run.request, *run.model, *run.platform, traffic),
        before{&run} {
    before = with(simulator.engine());
  }

  RunScore with(const EngineRecipe& engine) {
    const std::scoped_lock lock(mutex);
    const Serving point = simulator.run(traffic, engine);
    return {before.run, point, "", before.run->figures_of(point)};
  }

  /// Uses a new simulator, to get what `validate` would. Each rerun refines the reused simulator's
  /// step times.
  [[nodiscard]] RunScore afresh(const EngineRecipe& engine) const {
    const MeasuredRun& run = *before.run;
    const Serving point =
        ServingSimulator(run.request, *run.model, *run.platform, traffic).run(traffic, engine);
    return {&run, point, "", run.figures_of(point)};
  }

  std::mutex mutex;
  RequestTraffic traffic;
  ServingSimulator simulator;
  RunScore before;
  RunScore after;
  bool is_held_out = false;
};
using Reruns = std::vector<Rerun*>;

/// Logarithms of predicted over measured time. TTFT varies between like runs about twice as much as
/// TPOT does, and counts half.
Numbers run_log_ratios(const Reruns& runs, const EngineRecipe& engine) {
  Numbers ratios;
  for (Rerun* run : runs) {
    const RunScore score = run->with(engine);
    for (const RunFigure figure : kEvery<RunFigure>) {
      if (const std::optional<double> error = score.error(figure); error && *error > -1)
        ratios.push_back(std::log1p(*error) * (figure == RunFigure::ttft ? 0.5 : 1));
    }
  }
  return ratios;
}

void fit_engine(const Reruns& runs, std::span<const std::string> names, Calibration& result) {
  const Platform& platform = *runs.front()->before.run->platform;
  const EngineRecipe& start = runs.front()->simulator.engine();
  const std::string prefix = EngineRecipe::family().prefix(start.name);
  Reruns fitted = runs;
  std::erase_if(fitted, [](const Rerun* run) { return run->is_held_out; });

  std::vector<Platform::Key> keys;
  FitProblem problem{.most_iterations = kMostEngineIterations,
                     .pull = kEnginePull / real(std::max<Count>(std::ssize(fitted), 1))};
  for (const std::string_view cost : host_costs()) {
    const std::string key = prefix + std::string(cost);
    const auto names_it = [&](const std::string& name) {
      return name == key || name == cost ||
             (name.ends_with('*') && key.starts_with(name.substr(0, name.size() - 1)));
    };
    if (fitted.empty() || (!names.empty() && std::ranges::none_of(names, names_it))) continue;
    add_unknown(problem, platform, keys.emplace_back(platform.key(key)));
  }
  const auto engine_at = [&](const Numbers& logs) {
    EngineRecipe engine = start;
    for (std::size_t i = 0; i < keys.size(); ++i)
      EngineRecipe::schema().fields()[keys[i].index].set(engine, std::exp(logs[i]));
    return engine;
  };
  problem.residuals = [&](const Numbers& logs) { return run_log_ratios(fitted, engine_at(logs)); };
  const FitResult fit = keys.empty() ? FitResult() : fit_least_squares(problem);

  add_fitted(result, keys, problem, fit, platform);
  for (Rerun* run : runs) run->after = run->afresh(engine_at(fit.solution));
}

Rows run_error_rows(const Reruns& runs, Calibration& result) {
  Rows rows(words_of("runs figure rows before_median_pct after_median_pct"));
  for (const bool held_out : {false, true}) {
    std::vector<const RunScore*> before;
    std::vector<const RunScore*> after;
    for (const Rerun* run : runs) {
      if (run->is_held_out != held_out) continue;
      before.push_back(&run->before);
      after.push_back(&run->after);
    }
    for (const auto& [figure, name] :
         {std::pair(RunFigure::itl, "ITL"), {RunFigure::ttft, "TTFT"}, {RunFigure::tpot, "TPOT"}}) {
      const ErrorSummary was = error_in(before, figure);
      if (was.rows == 0) continue;
      const ErrorSummary is = error_in(after, figure);
      rows.add({held_out ? "held out" : "fitted", name, is.rows, percent(was.median),
                percent(is.median)});
      (held_out ? result.held_out_before : result.fitted_before) = was;
      (held_out ? result.held_out_after : result.fitted_after) = is;
    }
  }
  return rows;
}

}  // namespace

EngineCalibration calibrate_engines(std::span<const MeasuredRun> runs,
                                    std::span<const std::string> names,
                                    std::span<const std::string> held_out, const Context& context) {
  for (const std::string& name : names) {
    const std::string_view cost = split(name, '.').back();
    if (!cost.ends_with('*') && !contains(host_costs(), cost))
      throw InputError(unknown("host cost", cost, host_costs()), "fit");
  }
  for (const std::string& model : held_out) {
    if (model == "none" || std::ranges::any_of(runs, [&](const MeasuredRun& run) {
          return file_label(run.model->name) == model;
        }))
      continue;
    throw InputError(fmt::format("hold_out has '{}', which is no run's model", model), "hold_out");
  }
  std::vector<std::unique_ptr<Rerun>> owned(runs.size());
  std::vector<std::string> refusals(runs.size());
  workers_for(context).run(runs.size(), [&](std::size_t i) {
    try {
      if (!needs_queue(runs[i].request, *runs[i].platform))
        throw InputError("engine is missing: give vllm, sglang, trtllm or a file", "engine");
      owned[i] = std::make_unique<Rerun>(runs[i]);
    } catch (const InputError& error) {
      refusals[i] = runs[i].place + ": " + error.what();
    }
  });
  std::erase(refusals, "");
  if (refusals.size() == runs.size()) throw InputError(refusals.front());
  if (!refusals.empty())
    context.warn(fmt::format("{} left out; the first is {}", counted(std::ssize(refusals), "run"),
                             refusals.front()));

  Reruns all;
  std::map<std::string, Reruns> by_engine;
  for (const std::unique_ptr<Rerun>& run : owned) {
    if (!run) continue;
    Reruns& like = by_engine[run->simulator.engine().name];
    run->is_held_out = held_out.empty()
                           ? like.size() % kHeldOutEvery == 1 && runs.size() >= kHeldOutEvery
                           : contains(held_out, file_label(run->before.run->model->name));
    like.push_back(all.emplace_back(run.get()));
  }
  Calibration calibration{.settings = runs.front().platform->changes()};
  for (const auto& [engine, like] : by_engine) fit_engine(like, names, calibration);
  if (calibration.constants.empty() && calibration.untouched.empty()) {
    throw InputError(
        fmt::format("there is nothing to fit: serving runs that are not held out fit {}",
                    join(host_costs())),
        "fit");
  }
  Rows errors = run_error_rows(all, calibration);
  return {std::move(calibration), std::move(errors)};
}

}  // namespace warpline
