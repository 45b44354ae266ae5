// The kernels of a library whose GEMMs gather their rows: trtllm_gen, triton, marlin, triton_ogs.
#pragma once

#include "workloads/kernels/experts/gather_layer.hpp"
#include "workloads/kernels/gemm/lower.hpp"

namespace warpline {

/// The tile that the library runs: its rule's, or in a tuned run the fastest that its tuner times.
const ExpertTile& library_tile(const GatherLayer& layer);

/// Appends every kernel. The result has the first GEMM's mapping and main kernel, and the whole
/// layer's roofline. Throws InputError.
LoweredGemm lower_gathering_experts(Kernels& kernels, const GatherLayer& layer,
                                    const ExpertTile& tile);

}  // namespace warpline
