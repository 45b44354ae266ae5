#include "sim/admission.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sim/profile.hpp"

namespace warpline {
namespace {

double seconds_on(const Machine& machine, const Kernel& kernel) {
  if (machine.sm_count == 0 || machine.max_ctas_per_sm <= 0 ||
      occupancy(kernel, machine).misfit != Misfit::none) {
    return std::numeric_limits<double>::infinity();
  }
  return seconds_at(machine.boost_hz, kernel, machine);
}

Count resident_ctas(const Kernel& kernel, const Machine& machine) {
  const Occupancy fit = occupancy(kernel, machine);
  return std::min(fit.ctas_per_sm, ceil_div(kernel.ctas, fit.sms));
}

/// The SM budget that one more of the kernel's CTAs would exceed.
Misfit tightest(const Kernel& kernel, const Machine& machine) {
  const Occupancy fit = occupancy(kernel, machine);
  if (fit.misfit != Misfit::none) return fit.misfit;
  const Misfit next = misfit_of(kernel.footprint * (fit.ctas_per_sm + 1), machine.sm_capacity);
  return next == Misfit::none ? Misfit::threads : next;  // or the CTA limit
}

}  // namespace

std::optional<Machine> Room::admit(const Kernel& kernel, const Footprint& leaves) {
  Machine apart = machine_;
  apart.sm_count = whole_sms_;
  apart.sm_capacity = machine_.sm_capacity - leaves;
  const bool is_first = whole_sms_ == machine_.sm_count;
  Machine beside = machine_;
  beside.sm_capacity = spare_ - leaves;
  beside.max_ctas_per_sm = spare_ctas_;

  shortage_ = is_first ? Misfit::none : tightest(kernel, beside);
  bool shares_sms = false;
  if (!is_first) {
    const double apart_seconds = seconds_on(apart, kernel);
    const double beside_seconds = seconds_on(beside, kernel);
    if (std::isinf(std::min(apart_seconds, beside_seconds))) return std::nullopt;
    shares_sms = beside_seconds < apart_seconds;
  }
  const Machine& granted = shares_sms ? beside : apart;
  if (occupancy(kernel, granted).misfit != Misfit::none) return std::nullopt;

  const Count resident = resident_ctas(kernel, granted);
  const Footprint taken = kernel.footprint * resident;
  if (shares_sms || is_first) {
    spare_ = spare_ - taken;
    spare_ctas_ -= resident;
  } else {  // a different set of SMs, so keep the smaller spare room
    spare_ = least(spare_, machine_.sm_capacity - taken);
    spare_ctas_ = std::min(spare_ctas_, machine_.max_ctas_per_sm - resident);
  }
  whole_sms_ -= std::min(whole_sms_, kernel.ctas);
  return granted;
}

}  // namespace warpline
