#include "workloads/kernels/exchange/recipe.hpp"

namespace warpline {

const Choices& choices_of(ExchangeDesign /*tag*/) {
  static const Choices choices{{"per_expert", "channels", "one_sided"}};
  return choices;
}

const Schema<ExchangeRecipe>& ExchangeRecipe::schema() {
  using R = ExchangeRecipe;
  using P = ExchangePhaseRecipe;
  constexpr Rule kBytes = between(0, 1e6, Dimension::bytes);
  static const auto phase =
      Schema<P>()
          .add("setup", &P::setup, "fixed delay for indices, counts and barriers", kCycles)
          .add("message", &P::message, "per_expert: time for a warp to copy one KiB",
               between(0, 1e6, Dimension::cycles))
          .add("network_hops", &P::network_hops, "network latencies from first post to last flag",
               between(0, 100))
          .add("nvlink_cost", &P::nvlink_cost,
               "NVLink time per byte relative to a ring, since senders collide", between(1, 100))
          .add("expert", &P::expert, "per_expert: time to count or signal one expert", kCycles)
          .add("token", &P::token, "per_expert: time that a CTA spends on each token in turn",
               kCycles)
          .add("copy", &P::copy, "channels: time spent on each message, besides storing it",
               kCycles)
          .add("chunk", &P::chunk, "channels: tokens sent before the receiver can start",
               between(0, 1e6));
  static const auto schema =
      Schema<R>()
          .add("design", &R::design, "how tokens travel")
          .add("threads", &R::threads, "threads in a CTA", between(32, 1024))
          .add("thread_registers", &R::thread_registers, "a thread's registers", between(1, 255))
          .add("smem", &R::smem, "a CTA's shared memory", kBytes)
          .add("sms", &R::sms, "SMs used unless the case says; 0 for all", between(0, 1e6))
          .add("header", &R::header, "bytes sent with each token", kBytes)
          .add("pick_bytes", &R::pick_bytes,
               "bytes sent with a dispatched token for each of its experts", kBytes)
          .add("cast_instructions", &R::cast_instructions, "instructions to quantise an element",
               between(0, 1e4))
          .add("sum.vector", &R::sum_vector,
               "channels: time for a warp to sum one vector of a token, besides waiting for L2",
               kCycles)
          .add("sum.copy", &R::sum_copy, "channels: what each GPU's result adds to that", kCycles)
          .add("most_tokens", &R::most_tokens,
               "most tokens of a GPU for which an engine takes it; 0 for no limit", between(0, 1e9))
          .add("least_tokens", &R::least_tokens,
               "fewest tokens of a GPU for which an engine takes it", between(0, 1e9))
          .add("least_domain", &R::least_domain,
               "smallest nvlink.domain on which an engine takes it", between(0, 1e6))
          .nest("dispatch.", &R::dispatch, phase)
          .nest("combine.", &R::combine, phase);
  return schema;
}

}  // namespace warpline
