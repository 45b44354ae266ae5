#include "studies/serving/columns.hpp"

#include "studies/evidence_text.hpp"
#include "studies/models/model_study.hpp"

namespace warpline {
namespace {

const Columns& run_columns() {
  static const Columns columns = words_of(
      "ttft_p50_ms ttft_p99_ms tpot_p50_ms tpot_p99_ms itl_p50_ms itl_p99_ms goodput_per_s "
      "overloaded capacity_per_s cache_use_pct preemptions prefix_hit_pct used_engine "
      "used_requests "
      "used_chunk used_pp used_draft_tokens used_acceptance used_prefill_workers used_prefill_tp "
      "used_prefill_dp used_prefill_ep used_decode_workers");
  return columns;
}

/// The steady state has no requests to take percentiles of, and leaves these cells empty.
void put_run(const Serving& point, StudyRow& row) {
  if (!point.run) return row.put_each(run_columns(), [](const std::string&) { return Cell(); });
  const RunSummary& run = *point.run;
  const auto latency = [&](double seconds) {
    row.put(seconds > 0 ? Cell(milliseconds(seconds)) : Cell());
  };
  for (const Latencies* figure : {&run.ttft, &run.tpot}) {
    for (const double percentile : {50, 99}) latency(figure->percentile(percentile));
  }
  latency(run.itl_p50);
  latency(run.itl_p99);
  row.put({figure(run.goodput), run.capacity.has_value(),
           run.capacity ? Cell(figure(*run.capacity)) : Cell(), percent(run.cache_share),
           run.preemptions, percent(run.prefix_hit_share), point.deployment.engine, run.requests,
           run.budget, point.queue.pp, point.queue.draft_tokens, figure(run.acceptance)});
  const Disaggregation& workers = point.queue.workers;
  for (const Count count : {workers.prefill_workers, workers.prefill_tp, workers.prefill_dp,
                            workers.prefill_ep, or_else(workers.decode_workers, 1)})
    row.put(workers.prefill_workers > 0 ? Cell(count) : Cell());
}

}  // namespace

Cell ServedPoint::cost() const {
  return cost_per_million_tokens(request.price, point.gpus(), rate());
}

Columns serving_columns() {
  Columns columns = words_of(
      "ttft_ms tpot_ms output_tokens_per_s total_tokens_per_s output_tokens_per_s_per_gpu running "
      "batch_limit weights_gb cache_gb prefill_ms " +
      serving_part_columns() +
      " used_gpus used_tp used_dp used_ep used_concurrency used_replication used_policy "
      "used_dispatch used_dtype used_kv_dtype cost_per_million_tokens time_low_us time_high_us "
      "requests_per_s output_tokens_per_s_per_user");
  append(columns, run_columns());
  return columns;
}

Verdict put_serving(const ServedPoint& served, StudyRow& row) {
  const Serving& point = served.point;
  const Deployment& used = point.deployment;
  row.put({milliseconds(point.ttft), milliseconds(point.tpot()), figure(served.rate()),
           figure(served.rate() + point.requests_per_second * served.input_len()),
           figure(served.gpu_rate()), point.running, name(point.limit),
           gigabytes(point.weight_bytes), gigabytes(point.cache_bytes),
           milliseconds(point.prefill)});
  for (const StepPart part : kServingParts) row.put(milliseconds(point.parts[part]));
  const auto with_experts = [&](const Cell& cell) {
    return served.model.experts > 0 ? cell : Cell();
  };
  row.put({point.gpus(), used.tp, used.dp, with_experts(used.ep),
           point.concurrency > 0 ? Cell(point.concurrency) : Cell(),
           with_experts(figure(used.replication)),
           with_experts(name(used.policy.value_or(Policy::eplb))),
           point.dispatch ? Cell(name(*point.dispatch)) : Cell(), name(point.dtype),
           name(point.kv_dtype), served.cost()});
  const std::optional<ErrorInterval> interval = served.interval();
  for (const Cell& cell : interval_cells(interval)) row.put(cell);
  row.put({figure(point.requests_per_second),
           point.tpot() > 0 ? Cell(figure(1 / point.tpot())) : Cell()});
  put_run(point, row);
  return {point.tpot(), point.watts / served.rate(), point.limiters, interval.has_value()};
}

}  // namespace warpline
