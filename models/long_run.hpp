// A kernel's constants come from benchmarks of under a second, on one GPU. A training job keeps its
// GPUs at their power limit for minutes, so they are hot and leak more. They also differ from each
// other, and every collective waits for the slowest. Both leave less power for the work.
#pragma once

#include "hw/spec.hpp"

namespace warpline {

/// The GPU that sets the pace of a long job on `gpus` of this kind.
GpuSpec slowest_when_hot(GpuSpec gpu, Count gpus);

}  // namespace warpline
