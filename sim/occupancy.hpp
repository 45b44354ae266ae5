// How many of a kernel's CTAs can be resident at once, and which SM budget stops more.
#pragma once

#include <cstdint>
#include <string>

#include "sim/kernel.hpp"

namespace warpline {

/// The budget that keeps a CTA from running at all.
enum class Misfit : std::uint8_t { none, threads, registers, smem, tmem, cluster, count_ };

/// The hardware key that sets the budget. With `none`, only the count of SMs limits a kernel.
std::string_view name(Misfit misfit);

/// The first budget that `need` exceeds, if any.
Misfit misfit_of(const Footprint& need, const Footprint& capacity);

struct Occupancy {
  Misfit misfit = Misfit::none;
  Count ctas_per_sm = 0;
  Count sms = 0;   ///< SMs that whole clusters can use
  Count wave = 0;  ///< CTAs resident at once on the GPU
};

Occupancy occupancy(const Kernel& kernel, const Machine& machine);

/// "needs ..., and an SM has ...", for a misfit other than `none`.
std::string describe(Misfit misfit, const Kernel& kernel, const Machine& machine);

}  // namespace warpline
