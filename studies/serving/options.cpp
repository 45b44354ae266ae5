#include "studies/serving/options.hpp"

namespace warpline {

const Schema<Disaggregation>& Disaggregation::schema() {
  using D = Disaggregation;
  constexpr Rule kWorkers = automatic(between(1, 1024));
  static const auto schema =
      Schema<D>()
          .add("prefill_workers", &D::prefill_workers,
               "workers that run only prefill; gpus, tp, dp and ep are then a decode worker's",
               kWorkers)
          .add("decode_workers", &D::decode_workers, "workers that they send caches to (default 1)",
               kWorkers)
          .add("prefill_tp", &D::prefill_tp, "tp of a prefill worker (default a decode worker's)",
               kWorkers)
          .add("prefill_dp", &D::prefill_dp, "dp of a prefill worker", kWorkers)
          .add("prefill_ep", &D::prefill_ep, "ep of a prefill worker", kWorkers)
          .add("prefill_chunk", &D::prefill_chunk,
               "most tokens in a prefill rank's step (default the engine's)",
               automatic(between(1, 1 << 24)))
          .add("prefill_hw", &D::prefill_hw, "GPU of the prefill workers (default hw)",
               automatic());
  return schema;
}

const Schema<QueueOptions>& QueueOptions::schema() {
  using Q = QueueOptions;
  constexpr Rule kLimit = automatic(between(1e-6, 1e6, Dimension::duration));
  static const auto schema =
      Schema<Q>()
          .add("pp", &Q::pp, "pipeline stages, each of tp x dp GPUs", between(1, 128))
          .add("max_batch", &Q::max_batch,
               "most requests that run on a rank (default the engine's)",
               automatic(between(1, 1 << 20)))
          .add("poll_steps", &Q::poll_steps,
               "decode steps between looks for new requests (default 1)",
               automatic(between(1, 1 << 20)))
          .add("draft_tokens", &Q::draft_tokens, "tokens drafted for each request in a step",
               between(0, 64))
          .add("acceptance", &Q::acceptance,
               "mean tokens that a request gains in a step, from 1 to draft_tokens + 1",
               automatic(between(1, 65)))
          .nest("", &Q::workers, Disaggregation::schema())
          .add("max_draft_tokens", &Q::max_draft_tokens,
               "a search tries each draft_tokens up to this", between(0, 16))
          .add("disaggregate", &Q::disaggregate,
               "whether a search gives prompts workers of their own (default try both)",
               {.optional = true})
          .add("slo_ttft", &Q::slo_ttft, "the TTFT that goodput counts (default max_ttft)", kLimit)
          .add("slo_tpot", &Q::slo_tpot, "the TPOT that goodput counts (default max_tpot)", kLimit)
          .add("percentile", &Q::percentile,
               "percentile that max_ttft and max_tpot hold for, as in 99 (default the means)",
               automatic(between(1, 100)));
  return schema;
}

}  // namespace warpline
