// A kernel known only by a profiler's counters.
#pragma once

namespace warpline {

struct CountedKernel {};

}  // namespace warpline
