#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// The scan, with the recipe that a tuned serving engine uses for it on this GPU: `triton`, or
/// `trtllm` where the GPU has that kernel and it is faster. Throws InputError.
Case as_engine_runs(const Scan& problem, const Platform& platform);

}  // namespace warpline
