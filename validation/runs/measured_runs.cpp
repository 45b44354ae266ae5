#include "validation/runs/measured_runs.hpp"

#include <fmt/core.h>

#include "studies/wording.hpp"
#include "validation/runs/client_results.hpp"
#include "validation/runs/run_files.hpp"

namespace warpline {
namespace {

constexpr std::array<std::string_view, kCountOf<RunFigure>> kMeasuredColumns{
    "measured_tpot_ms", "measured_ttft_ms", "measured_itl_ms"};

void read_figures(const RunRow& row, MeasuredRun& run) {
  for (const RunFigure figure : kEvery<RunFigure>)
    run.seconds[figure] = row.measured(kMeasuredColumns[static_cast<std::size_t>(figure)]) * 1e-3;
  if (run.seconds.sum() == 0)
    throw InputError("it has no measured_tpot_ms, measured_ttft_ms or measured_itl_ms");
  const std::string statistic = lowercase(row.cell("statistic"));
  run.is_median = statistic == "median" || statistic == "p50";
  if (!run.is_median && !statistic.empty() && statistic != "mean")
    throw InputError(unknown("statistic", statistic, Names{"mean", "median"}), "statistic");
  run.source = row.cell("source");
}

/// InferenceX's lengths are uniform from 0.8 to 1 times the nominal one. Returns whether it
/// applied.
bool take_spread_of_benchmark(const RunRow& row, MeasuredRun& run) {
  constexpr double kInferenceXSpread = 0.111;
  if (!contains(Names{"inferencex", "inferencemax"}, lowercase(run.source)) ||
      !row.cell("length_spread").empty())
    return false;
  run.request.traffic.length_spread = kInferenceXSpread;
  return true;
}

}  // namespace

Amounts<RunFigure> MeasuredRun::figures_of(const Serving& point) const {
  Amounts<RunFigure> figures;
  figures[RunFigure::tpot] = point.run && is_median ? point.run->tpot.percentile(50) : point.tpot();
  figures[RunFigure::ttft] = point.run && is_median ? point.run->ttft.percentile(50) : point.ttft;
  figures[RunFigure::itl] = point.run ? point.run->itl_p50 : point.tpot() - point.prefill;
  return figures;
}

std::string_view MeasuredRun::kind() const {
  if (request.queue.workers.prefill_workers > 0) return "disaggregated";
  return model->experts > 0 ? "moe" : "dense";
}

bool holds_serving_runs(std::string_view head) {
  return holds_client_results(head) ||
         std::ranges::any_of(kMeasuredColumns, std::bind_front(mentions_column, head));
}

bool names_serving_runs(const std::vector<std::string>& paths) {
  return holds_serving_runs(head_of_first(paths));
}

std::vector<MeasuredRun> read_serving_runs(const std::vector<std::string>& paths,
                                           const Arguments& arguments, const Context& context) {
  const RunKind kind{.study = "serve",
                     .noun = "serving runs",
                     .measured_columns = {kMeasuredColumns.begin(), kMeasuredColumns.end()},
                     .holds = holds_serving_runs};
  std::vector<MeasuredRun> runs;
  Count spread = 0;
  read_run_files(kind, paths, arguments, context, [&](const RunRow& row) {
    MeasuredRun& run = runs.emplace_back(MeasuredRun{
        .place = row.table.place(row.row),
        .request = dynamic_cast<const StudyOf<ServeRequest>&>(*row.question.study).parameters(),
        .model = row.model,
        .platform = row.question.platform});
    read_figures(row, run);
    if (!arguments.find("length_spread") && take_spread_of_benchmark(row, run)) ++spread;
  });
  if (spread > 0) {
    context.warn(fmt::format("{} from InferenceX with no length_spread got that benchmark's 0.111",
                             counted(spread, "run")));
  }
  return runs;
}

}  // namespace warpline
