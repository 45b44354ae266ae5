// A kernel's demand, in the form that the solver reads. It holds amounts of work, and no times.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/inline_vec.hpp"
#include "sim/machine.hpp"
#include "sim/resource.hpp"

namespace warpline {

/// Lanes are a CTA's concurrent warp roles. Steps in one lane add; lanes overlap.
using Lane = std::uint8_t;
inline constexpr Lane kMaxLanes = 6;

/// What one CTA does in one trip (loop iteration) of one lane. The resources within a step overlap,
/// and its waits come after them.
struct Step {
  Lane lane = 0;
  Demand work{};
  Latency chain{};
  double in_flight = 1;  ///< trips of this step under way at once, such as pipeline stages
  /// Only one of the trips in flight may work at a time. All such steps of a phase also add up in
  /// one extra lane.
  bool exclusive = false;
  /// False if another step counts the same work, and this one only waits for it.
  bool counted = true;
};

enum class Cadence : std::uint8_t {
  /// Runs in every wave, after the phases before it.
  every_wave,
  /// Runs in the first wave alone, as a persistent kernel's set-up does.
  once,
  /// Runs in every wave, like an overlapped epilogue: it overlaps the next wave's run of the
  /// preceding every_wave phase. Their demands are pooled, and only steps that share a lane add. In
  /// the last wave it has nothing to overlap with.
  trailing,
  /// Runs in every wave, alternating with the preceding every_wave phase, whose loads continue. The
  /// SM's pipes idle meanwhile, unless another CTA uses them.
  between,
};

struct Phase {
  std::string_view name;
  Cadence cadence = Cadence::every_wave;
  double trips = 1;
  InlineVec<Step, 14> steps;

  /// Appends an empty step, to be filled in place.
  Step& add_step(Lane lane) {
    Step& step = steps.add();
    step.lane = lane;
    return step;
  }
};

/// Describes the main loop of a kernel that has a `between` phase.
struct Loop {
  /// Groups of warps in one CTA that take turns on the pipes, and so sometimes queue for them.
  double contenders = 1;
  /// The longest CTA's trips relative to the mean. The other CTAs' trips fall evenly from there.
  double longest = 1;
  /// CTAs start in runs of this many, each run sorted from longest to shortest.
  Count sorted_run = 1;
};

/// A grid of identical CTAs. For a persistent kernel, a "CTA" is one tile of its work.
struct Kernel {
  std::string_view name;
  Count ctas = 0;
  Count cluster = 1;   ///< CTAs that must start together in one GPC
  Count launches = 1;  ///< times that it runs, back to back
  Footprint footprint;
  bool fused = false;       ///< the tail of the previous kernel, with no launch of its own
  bool one_per_sm = false;  ///< a persistent grid, which starts one CTA on each SM however many fit
  /// Energy of this kernel's tensor work, relative to dense random 16-bit operands.
  double tensor_activity = 1;
  InlineVec<Phase, 4> phases;
  Loop loop;
  /// The kernel runs between another operation's tensor-core kernels, and so at their lower clock.
  bool among_tensor_kernels = false;
  /// Above 0, the kernel uses at most this many SMs, and this many CTAs on each. The rest idle.
  Count most_sms = 0;
  Count most_per_sm = 0;
  /// The chance that its code has left L2, so that its launch waits for DRAM once.
  double cold_code = 0;
  double hidden_launch = 0;  ///< share of its launch that overlaps the end of the kernel before

  Phase& add_phase(std::string_view phase_name, Cadence cadence, double trips = 1) {
    Phase& phase = phases.add();
    phase.name = phase_name;
    phase.cadence = cadence;
    phase.trips = trips;
    return phase;
  }
};

inline constexpr std::size_t kMaxKernels = 14;

/// The kernels of one operation, run back to back.
using Kernels = InlineVec<Kernel, kMaxKernels>;

/// Data that overflows L2 evicts the kernels' code too. `cold` is the share of data that overflows.
inline void start_cold(Kernels& kernels, double cold) {
  for (Kernel& kernel : kernels) kernel.cold_code = cold;
}

}  // namespace warpline
