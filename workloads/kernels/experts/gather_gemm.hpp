// A grouped GEMM whose tiles find their expert and their rows in a sorted list.
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/experts/gather_layer.hpp"

namespace warpline {

/// The name of a GEMM's kernel if its CTAs are SMs' runs of trips, and not tiles.
inline constexpr std::string_view kStreamKGemm = "stream-K grouped GEMM";

enum class ExpertProduct : std::uint8_t {
  up,    ///< gate and up, which gathers the tokens
  down,  ///< reads the rows that the activation wrote
};

/// Appends the GEMM, and then its tiles that get no rows, if it has any. Returns the mapping as it
/// runs: a short k makes a stage shallower, and a small shared memory holds fewer stages. Throws
/// InputError if a thread has too few registers.
GemmMapping add_gather_gemm(Kernels& kernels, const GatherLayer& layer, const ExpertTile& tile,
                            ExpertProduct product);

}  // namespace warpline
