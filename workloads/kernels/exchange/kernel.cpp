#include "workloads/kernels/exchange/kernel.hpp"

#include <cmath>

#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

/// Adds a kernel with a CTA for each row.
void add_row_kernel(Kernels& kernels, double rows, const StreamPass& pass, const GpuSpec& gpu) {
  constexpr Count kRowThreads = 256;
  const Count ctas = std::max<Count>(rounded(rows), 1);
  add_pass(add_stream_kernel(kernels, pass.name, ctas, kRowThreads), pass, gpu.l2);
}

}  // namespace

double ExchangeContext::message_bytes() const {
  return problem.message_bytes() + recipe.header +
         (dispatches() ? recipe.pick_bytes * real(problem.topk) : 0);
}

double ExchangeContext::miss() const {
  return miss_ratio((messages.sent + messages.received) * message_bytes(), gpu.l2);
}

Demand ExchangeContext::link_work() const {
  Demand work = link_demand(messages, message_bytes(), topology);
  work[Resource::nvlink] *= phase().nvlink_cost;
  return work;
}

double ExchangeContext::cast_instructions() const {
  return dispatches() && format_of(problem.dtype).quantized()
             ? elements() * recipe.cast_instructions
             : 0;
}

Latency ExchangeContext::flag_wait() const {
  return topology.hop() * (topology.domains > 1 ? phase().network_hops : 2);
}

Count ExchangeContext::sms() const {
  return std::min(or_else(problem.sms, or_else(recipe.sms, gpu.sm.count)), gpu.sm.count);
}

Kernel& ExchangeContext::add_kernel(Kernels& kernels, Count ctas) const {
  const Count fitting = std::min(gpu.sm.max_threads, gpu.sm.registers / recipe.thread_registers);
  const Count threads =
      std::min(recipe.threads, std::max<Count>(fitting / kWarpThreads, 1) * kWarpThreads);
  Kernel& kernel = add_stream_kernel(kernels, name(problem.phase), ctas, threads);
  kernel.footprint.registers = threads * recipe.thread_registers;
  kernel.footprint.smem_bytes = std::min(recipe.smem, gpu.smem.size);
  return kernel;
}

void add_kernels_before_exchange(Kernels& kernels, const ExchangeContext& context) {
  const Exchange& problem = context.problem;
  if (!problem.end_to_end) return;
  const double row = problem.message_bytes();
  if (context.dispatches()) {
    const double cast = context.cast_instructions() / 2;
    if (cast == 0) return;
    const double wide = context.elements() * kHalfBytes;
    const double miss = miss_ratio(wide + context.tokens() * row, context.gpu.l2);
    add_row_kernel(kernels, context.tokens(),
                   {.name = "cast",
                    .read_bytes = wide,
                    .read_miss = miss,
                    .write_bytes = context.tokens() * row,
                    .write_miss = miss,
                    .arithmetic = {.fma = cast, .alu = cast}},
                   context.gpu);
    return;
  }
  const double results = context.pairs.received;
  const double sums = context.messages.received;
  const double miss = miss_ratio((results + sums) * row, context.gpu.l2);
  add_row_kernel(kernels, sums,
                 {.name = "local sum",
                  .read_bytes = results * row,
                  .read_miss = miss,
                  .write_bytes = sums * row,
                  .write_miss = miss,
                  .arithmetic = {.fma = results * real(problem.hidden)}},
                 context.gpu);
}

void add_kernels_after_exchange(Kernels& kernels, const ExchangeContext& context) {
  if (!context.problem.end_to_end || !context.dispatches()) return;
  const double row = context.problem.message_bytes();
  const double read = context.messages.received * row;
  const double written = context.pairs.received * row;
  const double miss = miss_ratio(read + written, context.gpu.l2);
  add_row_kernel(kernels, context.messages.received,
                 {.name = "group by expert",
                  .read_bytes = read,
                  .read_miss = miss,
                  .write_bytes = written,
                  .write_miss = miss},
                 context.gpu);
}

void add_exchange_kernel(Kernels& kernels, const Exchange& problem, const LinkLoad& links,
                         const ExchangeRecipe& recipe, const GpuSpec& gpu) {
  add_per_expert_kernels(kernels, {problem, recipe, gpu, links, links});
}

}  // namespace warpline
