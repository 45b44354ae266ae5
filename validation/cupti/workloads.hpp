// The kernels for each operation. Each throws Unsupported if its library has none for the problem.
#pragma once

#include "validation/cupti/cuda.hpp"

namespace warpline {

std::unique_ptr<Workload> gemm_workload(const Gemm& gemm, const Streams& streams);
std::unique_ptr<Workload> roomy_workload(const Gemm& gemm, const Card& card,
                                         const Streams& streams);
/// attention_workload() runs the unmasked forward pass, and masked_attention_workload() all others.
std::unique_ptr<Workload> attention_workload(const Attention& attention, const Streams& streams);
std::unique_ptr<Workload> masked_attention_workload(const Attention& attention, const Card& card,
                                                    const Streams& streams);
/// `platform` has the card's SMs, and the recipe that gives the grid.
std::unique_ptr<Workload> mask_workload(const Rng& rng, const Platform& platform,
                                        const Streams& streams);
std::unique_ptr<Workload> cast_workload(const Quantize& cast, const Streams& streams);
std::unique_ptr<Workload> collective_workload(const Collective& collective, const Streams& streams);

/// Such as "cuBLASLt 13.1.0", or a note that the harness was built without the library.
std::string cublas_version();
std::string cudnn_version();
std::string nccl_version();

/// 130100 gives "13.1.0".
std::string dotted_version(Count version);

}  // namespace warpline
