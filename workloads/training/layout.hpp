// How a training job is divided among GPUs. As in Megatron-Core, ranks are numbered with tp varying
// fastest, then cp, dp and pp. Consecutive ranks fill an NVLink domain.
#pragma once

#include "workloads/transformer/model.hpp"

namespace warpline {

enum class Recompute : std::uint8_t {
  none,
  selective,  ///< the parts that the framework names
  full,       ///< every layer's forward pass runs again before its backward pass
  count_
};
const Choices& choices_of(Recompute);

/// How context-parallel GPUs let every query see every key.
enum class ContextExchange : std::uint8_t {
  p2p,         ///< keys and values go round a ring
  a2a,         ///< an all-to-all trades tokens for heads
  all_gather,  ///< each GPU gathers all keys and values first
};
const Choices& choices_of(ContextExchange);

enum class PipelineSchedule : std::uint8_t {
  one_f_one_b,  ///< one forward and one backward in turn; interleaved if vpp is above 1
  zero_bubble,  ///< weight gradients are put off to fill the bubble, as in ZB-H1 (arXiv 2401.10241)
};
const Choices& choices_of(PipelineSchedule);

inline constexpr Count kMostStages = 128;
inline constexpr Count kMostChunks = 512;  ///< over all stages

struct TrainingLayout {
  Count tp = 1;     ///< GPUs that share each layer's weights
  Count cp = 1;     ///< GPUs that share each sequence
  Count dp = 1;     ///< replicas with sequences of their own
  Count pp = 1;     ///< pipeline stages
  Count vpp = 1;    ///< chunks of layers on each stage
  Count ep = 1;     ///< GPUs of a stage that divide a layer's experts
  bool sp = false;  ///< sequence parallelism: norms and residuals are split by tokens too
  /// The ZeRO stage. It shards: 0 nothing, 1 the optimiser's state, 2 gradients too, 3 weights too.
  Count zero = 1;
  Count shard_group = 0;  ///< hybrid sharding: replicas that share the shards; 0 for all
  Recompute recompute = Recompute::none;
  ContextExchange cp_comm = ContextExchange::p2p;
  PipelineSchedule schedule = PipelineSchedule::one_f_one_b;
  Counts stage_layers;  ///< layers in each chunk; empty for the framework's rule
  Count seq_len = 0;
  Count micro_batch = 1;  ///< sequences in one pass (a forward and its backward)
  Count passes = 1;       ///< micro-batches that each replica runs in a step

  [[nodiscard]] Count stage_gpus() const { return tp * cp * dp; }
  [[nodiscard]] Count gpus() const { return stage_gpus() * pp; }
  [[nodiscard]] Count chunks() const { return pp * vpp; }
  /// The tokens of one pass that a tensor-parallel group works on.
  [[nodiscard]] Count tokens() const { return micro_batch * (seq_len / cp); }
  /// Gradients are reduced and weights gathered in every pass, as in FSDP.
  [[nodiscard]] bool shards_each_pass() const { return zero >= 2; }

  /// Throws an InputError with the sizes that do not divide, and the nearest that would.
  void check(const Model& model) const;
};

}  // namespace warpline
