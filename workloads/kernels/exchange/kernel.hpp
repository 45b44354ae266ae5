// The all-to-all that takes tokens to their experts' GPUs, and the one that brings results back.
#pragma once

#include "models/interconnect.hpp"
#include "sim/kernel.hpp"
#include "workloads/kernels/exchange/recipe.hpp"

namespace warpline {

/// What the kernels of every design are built from. The loads count the messages of the dispatch,
/// which the combine sends back.
struct ExchangeContext {
  const Exchange& problem;
  const ExchangeRecipe& recipe;
  const GpuSpec& gpu;
  LinkLoad pairs;     ///< token-expert pairs
  LinkLoad messages;  ///< fewer than `pairs` if a token goes to each GPU only once
  Topology topology = topology_of(problem.gpus, gpu);

  [[nodiscard]] bool dispatches() const { return problem.phase == ExchangePhase::dispatch; }
  [[nodiscard]] const ExchangePhaseRecipe& phase() const { return recipe.of(problem.phase); }
  /// The most tokens on any one GPU.
  [[nodiscard]] double tokens() const { return pairs.sent / real(problem.topk); }
  [[nodiscard]] double elements() const { return tokens() * real(problem.hidden); }
  /// The size of one token with its scales, header and routing data.
  [[nodiscard]] double message_bytes() const;
  /// The chance that a message has left L2 when it is read.
  [[nodiscard]] double miss() const;
  /// All messages' demand on the busiest links.
  [[nodiscard]] Demand link_work() const;
  /// Instructions that cast the tokens for a dispatch; none if they travel in 16 bits.
  [[nodiscard]] double cast_instructions() const;
  /// The wait for the completion flag, which is sent after the data has arrived.
  [[nodiscard]] Latency flag_wait() const;
  /// SMs that the kernel may use.
  [[nodiscard]] Count sms() const;
  /// Starts a kernel with the recipe's threads and shared memory, reduced if they do not fit this
  /// GPU's SM.
  Kernel& add_kernel(Kernels& kernels, Count ctas) const;
};

/// Each adds the kernels of one ExchangeDesign, and returns the index of the kernel that moves the
/// tokens.
std::size_t add_per_expert_kernels(Kernels& kernels, const ExchangeContext& context);
std::size_t add_channel_kernels(Kernels& kernels, const ExchangeContext& context);
std::size_t add_one_sided_kernels(Kernels& kernels, const ExchangeContext& context);

/// For `end_to_end`, where a token goes to each GPU once: the cast that comes before a dispatch, or
/// the sum over a GPU's own experts that comes before a combine.
void add_kernels_before_exchange(Kernels& kernels, const ExchangeContext& context);
/// The copy that groups a dispatch's rows by expert.
void add_kernels_after_exchange(Kernels& kernels, const ExchangeContext& context);

/// add_per_expert_kernels(), for these token-expert pairs.
void add_exchange_kernel(Kernels& kernels, const Exchange& problem, const LinkLoad& links,
                         const ExchangeRecipe& recipe, const GpuSpec& gpu);

}  // namespace warpline
