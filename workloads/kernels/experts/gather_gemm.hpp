// A grouped GEMM whose tiles find their expert and their rows in a sorted list.
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/experts/gather_layer.hpp"

namespace warpline {

/// The kernel's name under stream-K, where a CTA is one SM's share of the trips and not one tile.
inline constexpr std::string_view kStreamKGemm = "stream-K grouped GEMM";

enum class ExpertProduct : std::uint8_t {
  up,    ///< gate and up, which gathers the tokens
  down,  ///< reads the rows that the activation wrote
};

/// Appends the GEMM, and then a kernel for its empty tiles, if there are any. Returns the mapping
/// that actually runs: a short k halves tile_k, and a small shared memory holds fewer stages.
/// Throws InputError if a thread has too few registers.
GemmMapping add_gather_gemm(Kernels& kernels, const GatherLayer& layer, const ExpertTile& tile,
                            ExpertProduct product);

}  // namespace warpline
