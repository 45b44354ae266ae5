#include "workloads/kernels/exchange/kernel.hpp"

#include <cmath>

#include "workloads/kernels/stream.hpp"

namespace warpline {

const Choices& choices_of(ExchangePhase /*tag*/) {
  static const Choices choices{{"dispatch", "combine"}};
  return choices;
}

double Exchange::message_bytes() const {
  const Format& format = format_of(dtype);
  const double blocks = format.scale_block > 0 ? real(ceil_div(hidden, format.scale_block)) : 0;
  return real(hidden) * format.element_bytes + blocks * format.scale_bytes;
}

const Schema<Exchange>& Exchange::schema() {
  using E = Exchange;
  constexpr Rule kSize = required(kLength);
  static const auto schema =
      Schema<E>()
          .add("phase", &E::phase, "direction of the all-to-all")
          .add("gpus", &E::gpus,
               "GPUs that take part; nvlink.domain or pcie.domain says how they link",
               required(between(1, kMostGpus)))
          .add("tokens", &E::tokens, "tokens of one GPU", kSize)
          .add("hidden", &E::hidden, "elements of a token", kSize)
          .add("topk", &E::topk, "experts of a token", required(between(1, 65536)))
          .add("experts", &E::experts, "experts on all GPUs together", kSize)
          .add("dtype", &E::dtype, "type in which tokens travel")
          .add("traffic", &E::traffic,
               "token-expert pairs from each GPU to each GPU, row by row, as in 3+1+0+4, "
               "in place of random routing",
               automatic(between(0, 1e12)));
  return schema;
}

const Schema<ExchangeRecipe>& ExchangeRecipe::schema() {
  using R = ExchangeRecipe;
  using P = ExchangePhaseRecipe;
  static const auto phase =
      Schema<P>()
          .add("setup", &P::setup, "fixed delay for indices, counts and barriers", kCycles)
          .add("message", &P::message, "time for a warp to copy one KiB",
               between(0, 1e6, Dimension::cycles))
          .add("network_hops", &P::network_hops, "network latencies from first post to last flag",
               between(0, 100))
          .add("nvlink_cost", &P::nvlink_cost,
               "NVLink time per byte relative to a ring, since senders collide", between(1, 100));
  static const auto schema =
      Schema<R>()
          .add("threads", &R::threads, "threads in a CTA", between(32, 1024))
          .add("thread_registers", &R::thread_registers, "a thread's registers", between(1, 255))
          .add("header", &R::header, "bytes sent with each token",
               between(0, 1e6, Dimension::bytes))
          .add("cast_instructions", &R::cast_instructions, "instructions to quantise an element",
               between(0, 1e4))
          .nest("dispatch.", &R::dispatch, phase)
          .nest("combine.", &R::combine, phase);
  return schema;
}

void add_exchange_kernel(Kernels& kernels, const Exchange& problem, const LinkLoad& links,
                         const ExchangeRecipe& recipe, const GpuSpec& gpu) {
  constexpr double kKibibyte = 1024;
  const bool dispatches = problem.phase == ExchangePhase::dispatch;
  const ExchangePhaseRecipe& own = dispatches ? recipe.dispatch : recipe.combine;
  const double message = problem.message_bytes() + recipe.header;
  const double elements = links.sent / real(problem.topk) * real(problem.hidden);
  const double at_source = links.sent * message;
  const double at_experts = links.received * message;
  const double miss = miss_ratio(at_source + at_experts, gpu.l2);

  // The CTAs divide the experts, and stay resident since they wait for each other.
  const Count ctas = ceil_div(problem.experts, ceil_div(problem.experts, gpu.sm.count));
  Kernel& kernel = add_stream_kernel(kernels, name(problem.phase), ctas, recipe.threads);
  kernel.footprint.registers = recipe.threads * recipe.thread_registers;
  kernel.one_per_sm = true;
  Latency& start = kernel.add_phase("set-up", Cadence::once).steps.add().chain;
  start[Wait::cycle] = own.setup + own.message * message / kKibibyte;

  const double cast = dispatches && format_of(problem.dtype).quantized()
                          ? elements * recipe.cast_instructions / 2
                          : 0;
  add_pass(kernel,
           {.name = "send",
            .read_bytes = dispatches ? elements * kHalfBytes + at_source : at_experts,
            .read_miss = miss,
            .arithmetic = {.fma = cast, .alu = cast}},
           gpu.l2);
  const Topology topology = topology_of(problem.gpus, gpu);
  Demand sending = link_demand(links, message / real(ctas), topology);
  sending[Resource::nvlink] *= own.nvlink_cost;
  kernel.phases[1].steps[0].work += sending;

  // A flag follows the data, once that has landed.
  kernel.add_phase("flags", Cadence::once).steps.add().chain =
      topology.hop() * (topology.domains > 1 ? own.network_hops : 2);

  // Dispatch packs each expert's tokens together, and combine sums each token's results.
  add_pass(kernel,
           {.name = "receive",
            .read_bytes = dispatches ? at_experts : at_source,
            .read_miss = miss,
            .write_bytes = dispatches ? at_experts : elements * kHalfBytes,
            .write_miss = miss,
            .arithmetic = {.fma = dispatches ? 0 : links.sent * real(problem.hidden)}},
           gpu.l2);
}

}  // namespace warpline
