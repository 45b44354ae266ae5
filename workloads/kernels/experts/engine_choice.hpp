// Which library's expert kernels a serving engine runs on a GPU.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// The case that a tuned engine would run for a checkpoint's experts. `problem.dtype` is the type
/// of inputs that the checkpoint asks for (16-bit for weight-only types), and `weight_dtype` is set
/// where it differs. The result has an `impl`, is `tuned`, and may have other types: a GPU that
/// lacks the type keeps the weights packed and widens them. The choice does not depend on the
/// tokens, so the caller may change those afterwards. Throws InputError if nothing can run it.
Case as_engine_runs(Experts problem, const Platform& platform);

}  // namespace warpline
