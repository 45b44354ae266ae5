// How kernels that run together divide the resources.
#pragma once

#include <span>

#include "base/arithmetic.hpp"
#include "sim/resource.hpp"

namespace warpline {

struct Sharer {
  Amounts<Resource> utilisation;  ///< if nothing else ran
  Count priority = 0;
  double speed = 0;                     ///< relative to that, up to 1
  Resource held_by = Resource::count_;  ///< the full resource that keeps it under 1
};

/// Sets the speeds. They rise together until a resource is full; its users stop there, and the rest
/// go on. Higher priorities rise first.
void share(std::span<Sharer> sharers);

}  // namespace warpline
