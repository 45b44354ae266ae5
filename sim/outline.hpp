// A rough estimate for a mapping, so that a search lowers only the most promising ones.
#pragma once

#include <algorithm>

#include "sim/machine.hpp"

namespace warpline {

/// One CTA's main demands, which are far cheaper to state than its kernel.
struct Outline {
  double pipe_work = 0;
  double smem_bytes = 0;
  double port_bytes = 0;
  double l2_bytes = 0;
  double serial_cycles = 0;  ///< overlap with the demands above
  double wave_cycles = 0;    ///< added to every wave
  double tail_cycles = 0;    ///< added after the last wave
  double tail_l2_loads = 0;  ///< serial L2 loads after the last wave
};

class OutlineSolver {
 public:
  /// `pipe` is where the arithmetic runs.
  OutlineSolver(const Machine& machine, Resource pipe)
      : machine_(machine), pipe_cost_(machine.cost[pipe]), period_(1 / machine.tuning_hz()) {}

  /// A rough tuning_seconds(), without the costs that all mappings share. It orders mappings, and
  /// is never an answer.
  [[nodiscard]] double seconds(const Outline& cta, Count ctas) const {
    const double waves = real(ceil_div(ctas, machine_.sm_count));
    const double compute =
        std::max({cta.pipe_work * pipe_cost_, cta.smem_bytes * machine_.cost[Resource::smem],
                  cta.serial_cycles});
    const double sm = waves * period_ * compute;
    const double memory =
        std::max(waves * period_ * cta.port_bytes * machine_.cost[Resource::l2_port],
                 real(ctas) * cta.l2_bytes * machine_.cost[Resource::l2]);
    return std::max(sm, memory) + machine_.knee * std::min(sm, memory) +
           (waves * cta.wave_cycles + cta.tail_cycles) * period_ +
           cta.tail_l2_loads * machine_.wait_seconds[Wait::l2];
  }

 private:
  const Machine& machine_;
  double pipe_cost_;
  double period_;
};

}  // namespace warpline
