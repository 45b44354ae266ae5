// The layouts that `search train` considers.
#pragma once

#include "studies/training/layout_search.hpp"

namespace warpline {

/// Requests that share tp, cp, ep, micro_batch and recompute, and so run the same kernels in a
/// pass. They differ in pp, dp, zero and vpp, with vpp changing fastest.
using LayoutFamily = std::vector<TrainRequest>;

std::vector<LayoutFamily> layout_families(const LayoutQuestion& question, const Model& model,
                                          const GpuSpec& gpu);

}  // namespace warpline
