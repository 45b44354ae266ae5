// Which kernels fit on the SMs together.
#pragma once

#include <optional>

#include "sim/occupancy.hpp"

namespace warpline {

/// The room that earlier kernels have left: some untouched SMs, and spare capacity on each of the
/// rest.
class Room {
 public:
  explicit Room(const Machine& machine)
      : machine_(machine),
        whole_sms_(machine.sm_count),
        spare_(machine.sm_capacity),
        spare_ctas_(machine.max_ctas_per_sm) {}

  /// Gives the kernel as much as it can use, keeping `leaves` free on each SM. It gets either the
  /// untouched SMs or the spare room on all SMs, whichever runs it faster. Returns the machine that
  /// the kernel then sees, or nothing if no CTA fits.
  std::optional<Machine> admit(const Kernel& kernel, const Footprint& leaves);

  /// The SM budget that limited the last kernel passed to admit(); `none` if it was the first
  /// kernel.
  [[nodiscard]] Misfit shortage() const { return shortage_; }

 private:
  const Machine& machine_;
  Count whole_sms_;
  Footprint spare_;
  Count spare_ctas_;
  Misfit shortage_ = Misfit::none;
};

}  // namespace warpline
