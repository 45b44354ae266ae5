#include "studies/training/fit_advice.hpp"

#include <fmt/core.h>

#include "studies/evidence_text.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

/// Changes a request by one increment to save memory. Returns false if it can go no further.
using Remedy = bool (*)(TrainRequest&);

/// Doubles a parallel degree. It halves dp to keep the GPU count if dp is even, and otherwise adds
/// GPUs.
bool double_ways(TrainRequest& request, Count& ways, Count most) {
  if (request.dp % 2 == 0) request.dp /= 2;
  return (ways *= 2) <= most;
}

bool fewer_sequences(TrainRequest& request) {
  const Count before = request.micro_batch;
  for (Count parts = 2; parts <= before && request.micro_batch == before; ++parts) {
    if (before % parts == 0) request.micro_batch /= parts;
  }
  return request.micro_batch < before;
}
bool more_recomputation(TrainRequest& request) {
  const Recompute before = request.recompute;
  request.recompute = before == Recompute::none ? Recompute::selective : Recompute::full;
  return before != Recompute::full;
}
bool more_sharding(TrainRequest& request) {
  return *(request.zero = request.zero.value_or(0) + 1) <= 3;
}
bool sequence_parallelism(TrainRequest& request) {
  return request.tp > 1 && !std::exchange(request.sp, true).value_or(false);
}
bool more_ep(TrainRequest& request) {
  return (request.ep *= 2) <= request.tp * request.cp * request.dp;
}
bool more_tp(TrainRequest& request) { return double_ways(request, request.tp, 8); }
bool more_pp(TrainRequest& request) {
  return request.stage_layers.empty() && double_ways(request, request.pp, kMostStages);
}

constexpr std::array<Remedy, 7> kRemedies{fewer_sequences, sequence_parallelism, more_sharding,
                                          more_ep,         more_recomputation,   more_tp,
                                          more_pp};

class FitAdviser {
 public:
  FitAdviser(const Model& model, const TrainRequest& request, const Platform& platform)
      : model_(model), request_(request), platform_(platform) {}

  /// The flags of each remedy that is enough alone. If none is, remedies are combined in order
  /// until the step fits.
  [[nodiscard]] std::vector<std::string> ways_to_fit() const {
    std::vector<std::string> ways;
    for (const Remedy remedy : kRemedies) {
      if (TrainRequest changed = request_; pursue(remedy, changed))
        ways.push_back(flags_of(changed));
    }
    TrainRequest together = request_;
    for (const Remedy remedy : kRemedies) {
      if (ways.empty() && pursue(remedy, together)) ways.push_back(flags_of(together));
    }
    return ways;
  }

 private:
  /// Applies the remedy until the step fits, and says whether it then does.
  bool pursue(Remedy remedy, TrainRequest& request) const {
    for (TrainRequest next = request; remedy(next);) {
      try {
        const CompletedRequest completed(model_, next, platform_);
        const bool fits = untimed_step(lower_step(completed.job), completed.job).fits();
        request = next;
        if (fits) return true;
      } catch (const InputError&) {  // the model cannot be divided so
        break;
      }
    }
    return false;
  }

  [[nodiscard]] std::string flags_of(const TrainRequest& changed) const {
    std::vector<std::string> flags;
    for (const auto& field : TrainRequest::schema().fields()) {
      if (const Value value = field.get(changed);
          value != field.get(request_) && !field.is_unset(value))
        flags.push_back(fmt::format("{} {}", flag_of(field.name), field.format(value)));
    }
    return join(flags, " ");
  }

  const Model& model_;
  const TrainRequest& request_;
  const Platform& platform_;
};

}  // namespace

std::string fit_advice(const TrainStep& step, const Model& model, const TrainRequest& request,
                       const Platform& platform) {
  const TrainingLayout& layout = step.layout;
  TrainRequest used = request;
  used.batch = step.tokens / layout.seq_len;
  used.micro_batch = layout.micro_batch;
  used.zero = layout.zero;
  if (layout.tp > 1) used.sp = layout.sp;
  const std::vector<std::string> ways = FitAdviser(model, used, platform).ways_to_fit();
  const double overhead = platform.gpu().dram.size + step.missing_bytes - step.memory_bytes();
  return fmt::format(
      "the step does not fit in memory, by {:.1f} GB: weights, gradients and optimiser take {:.1f} "
      "GB and activations {:.1f} GB{}, and {} has {:.0f} GB; {}",
      std::max(step.missing_bytes / kGiga, 0.1), step.state_bytes / kGiga,
      (step.activation_bytes + step.memory.peak[MemoryKind::working]) / kGiga,
      overhead > kMega ? fmt::format(", the allocator and CUDA {:.1f} GB more", overhead / kGiga)
                       : "",
      platform.name(), platform.gpu().dram.size / kGiga,
      ways.empty() ? "it needs more GPUs, and `search train` finds the layouts that fit"
                   : "it would fit with " + alternatives(ways));
}

}  // namespace warpline
