// The kernels of a library that permutes the rows by expert, and then runs grouped GEMMs.
#pragma once

#include <array>

#include "workloads/kernels/experts/problem.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/gemm/lower.hpp"

namespace warpline {

struct ExpertsContext {
  const Experts& problem;  ///< from Experts::completed()
  const ExpertsRecipe& recipe;
  const GemmRecipe& gemm_recipe;
  const GpuSpec& gpu;
  const Machine& machine;
  Count replay_copies = 0;
};

/// Appends every kernel. The result has the first GEMM's mapping and main kernel, and the whole
/// layer's roofline. Throws InputError.
LoweredGemm lower_experts(Kernels& kernels, const ExpertsContext& context);
/// The same, with a requested mapping for each GEMM. On return, `mappings` holds the ones used.
LoweredGemm lower_experts(Kernels& kernels, const ExpertsContext& context,
                          std::array<GemmMapping, 2>& mappings);

/// A completed problem's two grouped GEMMs: gate and up, and then down.
std::array<Gemm, 2> expert_gemms(const Experts& problem);

}  // namespace warpline
