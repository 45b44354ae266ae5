// How a training job is divided among GPUs. Ranks count through the tensor, context, data and
// pipeline groups in that order, as in Megatron-Core, and fill NVLink domains in that order too.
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
  bool sp = false;  ///< tp's GPUs also divide the norms and residuals, by tokens
  /// What the replicas divide: 0 nothing, 1 the optimiser's state, 2 gradients too, 3 weights too.
  Count zero = 1;
  Count shard_group = 0;  ///< replicas that divide those, if not all of them (hybrid sharding)
  Recompute recompute = Recompute::none;
  ContextExchange cp_comm = ContextExchange::p2p;
  PipelineSchedule schedule = PipelineSchedule::one_f_one_b;
  Counts stage_layers;  ///< layers in each chunk; empty for the framework's rule
  Count seq_len = 0;
  Count micro_batch = 1;  ///< sequences in one pass
  Count passes = 1;       ///< of each replica in a step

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

/// Such as "4 or 8": the nearest values below and above `value`, up to `most`, that `works` for.
std::string nearest_that_work(Count value, Count most, const std::function<bool(Count)>& works);

}  // namespace warpline
