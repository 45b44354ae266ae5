// Which operator launched each kernel of a trace. Events may come in any order, so a few numbers
// are kept of each, and all are linked at the end.
#pragma once

#include <deque>

#include "base/arithmetic.hpp"

namespace warpline {

using Id = std::uint32_t;
inline constexpr Id kNoId = UINT32_MAX;

struct OperatorEvent {
  double start_us = 0;
  double end_us = 0;
  Count external_id = -1;
  Id thread = 0;
  Id kind = 0;
  bool owns_inner = false;  ///< it owns nested operators' kernels, unless they also set this
  Id parent = kNoId;
};

struct LaunchEvent {
  Count correlation = -1;
  double start_us = 0;
  float duration_us = 0;
  Id thread = 0;
};

struct KernelEvent {
  double start_us = 0;
  double duration_us = 0;
  Count correlation = -1;
  Count external_id = -1;
  Id kind = 0;
  Id device = kNoId;
  Id owner = kNoId;  ///< among the operators
};

struct TraceLinks {
  std::deque<OperatorEvent> operators;
  std::deque<LaunchEvent> launches;
  std::deque<KernelEvent> kernels;
  Count unlaunched = 0;  ///< kernels with neither a launch nor an operator

  /// Throws InputError if there are too many events.
  void check_size() const;
  /// Sets each kernel's owner, and sorts the kernels by it.
  void link();
};

}  // namespace warpline
