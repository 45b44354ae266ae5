// A trace as a step to schedule: what the host issued and waited for, and what waited for what.
#pragma once

#include <limits>

#include "sim/recorded_step.hpp"
#include "validation/import/trace_links.hpp"

namespace warpline {

/// When the trace's operators, CUDA calls and GPU work start and end.
struct TraceSpan {
  double start_us = std::numeric_limits<double>::max();
  double host_end_us = std::numeric_limits<double>::lowest();
  double gpu_end_us = std::numeric_limits<double>::lowest();
};

/// Call links.link() first. This consumes the kernels and transfers of `links`. Each entry takes
/// its kernel's `group`.
RecordedStep step_of(TraceLinks& links, std::size_t streams, const TraceSpan& span);

}  // namespace warpline
