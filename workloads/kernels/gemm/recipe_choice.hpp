#pragma once

#include "workloads/kernels/gemm/problem.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/platform.hpp"

namespace warpline {

/// The recipe that runs the GEMM: the one that `impl` names, or else the usual one for its types.
/// That recipe may pass unaligned rows on to another. Throws InputError if the problem is at odds
/// with itself, the GPU or the recipe.
const GemmRecipe& gemm_recipe_for(const Gemm& gemm, std::string_view impl,
                                  const Platform& platform);

}  // namespace warpline
