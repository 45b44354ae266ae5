// A rough time for a mapping (a choice of tiles and splits), so that a search builds full kernels
// only for the most promising ones.
#pragma once

#include <cmath>

#include "sim/machine.hpp"

namespace warpline {

/// One CTA's main demands, which are far cheaper to compute than a full Kernel.
struct Outline {
  double pipe_work = 0;
  double smem_bytes = 0;
  double port_bytes = 0;
  double l2_bytes = 0;
  double serial_cycles = 0;  ///< these overlap with the demands above
  double wave_cycles = 0;    ///< added to every wave
  double tail_cycles = 0;    ///< added after the last wave
  double tail_l2_loads = 0;  ///< serial L2 loads after the last wave
};

/// Copies the machine's costs that it needs, so that a loop over mappings can be vectorised.
class OutlineSolver {
 public:
  /// `pipe` is where the arithmetic runs.
  OutlineSolver(const Machine& machine, Resource pipe)
      : sms_(real(machine.sm_count)),
        pipe_cost_(machine.cost[pipe]),
        smem_cost_(machine.cost[Resource::smem]),
        port_cost_(machine.cost[Resource::l2_port]),
        l2_cost_(machine.cost[Resource::l2]),
        l2_wait_(machine.wait_seconds[Wait::l2]),
        knee_(machine.knee),
        period_(1 / machine.tuning_hz()) {}

  /// A rough tuning_seconds(), without the costs that all mappings share. It orders mappings, and
  /// is never an answer.
  template <class Number>
  [[nodiscard]] double seconds(const Outline& cta, Number cta_count) const {
    const auto ctas = static_cast<double>(cta_count);
    const double waves = std::ceil(ctas / sms_);
    const double compute =
        larger(larger(cta.pipe_work * pipe_cost_, cta.smem_bytes * smem_cost_), cta.serial_cycles);
    const double sm = waves * period_ * compute;
    const double memory =
        larger(waves * period_ * cta.port_bytes * port_cost_, ctas * cta.l2_bytes * l2_cost_);
    return larger(sm, memory) + knee_ * smaller(sm, memory) +
           (waves * cta.wave_cycles + cta.tail_cycles) * period_ + cta.tail_l2_loads * l2_wait_;
  }

 private:
  double sms_;
  double pipe_cost_;
  double smem_cost_;
  double port_cost_;
  double l2_cost_;
  double l2_wait_;
  double knee_;
  double period_;
};

}  // namespace warpline
