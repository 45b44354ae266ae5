// How many constants were fitted, which is what an error has to be weighed against.
#pragma once

#include "workloads/platform.hpp"

namespace warpline {

/// The values of the GPU and of its recipes whose status is `fitted`, inherited ones included. A
/// value that several recipes inherit counts once, and one that is derived from another not at all.
Count fitted_constants(const Platform& platform);

/// The entries whose status is `fitted` in all built-in hardware and recipe files, each counted
/// once however many files inherit it.
Count total_fitted_constants();

}  // namespace warpline
