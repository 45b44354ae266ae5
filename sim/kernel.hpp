// Demand, in the form that the solver reads. Nothing here is a time.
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

/// What one CTA does in one trip of one lane. The resources within a step overlap; its waits
/// follow them.
struct Step {
  Lane lane = 0;
  Demand work{};
  Latency chain{};
  double in_flight = 1;  ///< trips of this step under way at once, such as pipeline stages
  /// Only one of those may work at a time. Such steps, undivided, make a lane of their own.
  bool exclusive = false;
};

enum class Cadence : std::uint8_t {
  /// Runs in every wave, after the phases before it.
  every_wave,
  /// Runs in the first wave alone, as a persistent kernel's set-up does.
  once,
  /// Runs in every wave, but together with the next wave's instance of the every_wave phase before
  /// it: their demands pool, and only the steps that share a lane add. The last wave's is exposed.
  trailing,
  /// Runs in every wave, in turn with the every_wave phase before it, whose loads go on meanwhile.
  /// The SM's pipes wait for it, unless another CTA is there to use them.
  between,
};

struct Phase {
  std::string_view name;
  Cadence cadence = Cadence::every_wave;
  double trips = 1;
  InlineVec<Step, 14> steps;
};

/// What else is known of a phase that a `between` phase follows.
struct Loop {
  /// Groups of warps in one CTA that take turns on the pipes, and so sometimes queue for them.
  double contenders = 1;
  /// The longest CTA's trips over the mean. The others' fall evenly from there.
  double longest = 1;
  /// CTAs start in runs of this many, each from its longest to its shortest.
  Count sorted_run = 1;
};

/// A grid of like CTAs. For a persistent kernel, a "CTA" is one tile of its work.
struct Kernel {
  std::string_view name;
  Count ctas = 0;
  Count cluster = 1;   ///< CTAs that must start together in one GPC
  Count launches = 1;  ///< times that it runs, back to back
  Footprint footprint;
  bool fused = false;       ///< the last part of the kernel before it, with no launch of its own
  bool one_per_sm = false;  ///< a persistent grid, which starts one CTA on each SM however many fit
  /// Energy of this kernel's tensor work, relative to dense random 16-bit operands.
  double tensor_activity = 1;
  InlineVec<Phase, 4> phases;
  Loop loop;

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

}  // namespace warpline
