#pragma once

#include "sim/breakdown.hpp"
#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

struct LoweredGemm {
  GemmMapping mapping;   ///< complete
  std::size_t main = 0;  ///< the tiled kernel's place among the kernels
  Roofline roofline;
  double memory_bytes = 0;  ///< footprint of one copy of the operation
};

/// What the GEMM's own kernels face, after any cast of its input.
GemmContext gemm_context(const GemmShape& shape, Count replay_copies, const GemmRecipe& recipe,
                         const GpuSpec& gpu, const Machine& machine);

/// Whether a kernel of its own must first lay W's rows along k, and with layout tn A's too.
bool transposes_first(const GemmContext& context);

/// Appends only the GEMM's kernels, choosing whatever `mapping` leaves open. Throws InputError.
LoweredGemm lower_product(Kernels& kernels, const GemmMapping& mapping, const GemmContext& context);

/// Appends every kernel of the operation. The GPU and the recipe must have the types, which
/// gemm_recipe_for() ensures. Throws InputError.
LoweredGemm lower_gemm(Kernels& kernels, const Gemm& gemm, Count replay_copies,
                       const GemmRecipe& recipe, const GpuSpec& gpu, const Machine& machine);
/// The same, with `mapping` in place of the problem's own.
LoweredGemm lower_gemm(Kernels& kernels, const Gemm& gemm, const GemmMapping& mapping,
                       Count replay_copies, const GemmRecipe& recipe, const GpuSpec& gpu,
                       const Machine& machine);

/// The mapping as a request for another GPU. A pipeline that filled shared memory will fill that
/// GPU's, unless `request` fixed its stages.
GemmMapping portable(GemmMapping used, const GemmMapping& request, const GemmRecipe& recipe);

}  // namespace warpline
