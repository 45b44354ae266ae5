// How many constants were fitted, which is what an error has to be weighed against.
#pragma once

#include "workloads/platform.hpp"

namespace warpline {

/// Counts the GPU's and its recipes' values whose status is `fitted`, inherited ones included. A
/// value that several recipes inherit counts once. A derived value does not count.
Count fitted_constants(const Platform& platform);

/// The entries whose status is `fitted` in all built-in hardware and recipe files, each counted
/// once however many files inherit it.
Count total_fitted_constants();

}  // namespace warpline
