// The demand of the tiled kernel under one mapping.
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

/// Stream-K gives no CTA fewer trips than this (CUTLASS, min_iters_per_sk_unit).
inline constexpr Count kLeastStreamedTrips = 8;

enum class TileFit : std::uint8_t { fits, thread_registers, sm };

/// Appends the tiled kernel and, if k is divided, whatever sums the parts. If `mapping.stages`
/// is 0, it becomes as many as fit. A kernel that does not fit has its footprint and no phases.
TileFit add_gemm_kernels(Kernels& kernels, GemmMapping& mapping, const GemmContext& context);

/// What add_gemm_kernels() would return.
TileFit tile_fit(const GemmMapping& mapping, const GemmContext& context);

}  // namespace warpline
