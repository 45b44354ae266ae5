// Lowers a GEMM to its kernels.
#pragma once

#include "sim/breakdown.hpp"
#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

struct LoweredGemm {
  GemmMapping mapping;   ///< with every field filled in
  std::size_t main = 0;  ///< index of the tiled kernel
  Roofline roofline;
  double memory_bytes = 0;  ///< footprint of one copy of the operation
};

/// The context for the GEMM's own kernels, after any cast of its input.
GemmContext gemm_context(const GemmShape& shape, Count replay_copies, const GemmRecipe& recipe,
                         const GpuSpec& gpu, const Machine& machine);

/// Whether a separate kernel must first transpose W (and A too, in layout tn) so that its rows run
/// along k.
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

/// Turns the mapping that was used into a request for another GPU. The number of stages is left
/// open, to fill that GPU's shared memory, unless `request` or the recipe fixes it.
GemmMapping portable(GemmMapping used, const GemmMapping& request, const GemmRecipe& recipe);

}  // namespace warpline
