// How kernels that run together divide the resources.
#pragma once

#include <span>

#include "base/arithmetic.hpp"
#include "sim/resource.hpp"

namespace warpline {

struct Sharer {
  Amounts<Resource> utilisation;  ///< if nothing else ran
  Count priority = 0;
  double speed = 0;                     ///< relative to running alone
  Resource held_by = Resource::count_;  ///< the saturated resource that slows it
};

/// Sets the speeds by max-min fairness: all rise together until a resource saturates, its users
/// stop there, and the rest go on. Higher priorities rise first.
void share(std::span<Sharer> sharers);

}  // namespace warpline
