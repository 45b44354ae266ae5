// Mamba-2's scan as serving libraries run it.
#pragma once

#include "workloads/kernels/scan/kernel.hpp"
#include "workloads/platform.hpp"

namespace warpline {

/// Whether a library updates a stored state token by token, and not in chunks.
bool is_state_update(const Scan& problem);

/// Whether the recipe runs this problem in its fused kernel, which takes only forward prefill.
bool walks_chunks(const Scan& problem, const ScanRecipe& recipe);

/// The `tiles` and `fused` forms. Their Triton kernels have no measurements, and take the delays of
/// the linear attention recipe `fla`, whose kernels are built alike. The last one writes the
/// output.
void add_library_scan(Kernels& kernels, const Scan& problem, Count replay_copies,
                      const ScanRecipe& recipe, const Platform& platform);

}  // namespace warpline
