#pragma once

#include "workloads/kernels/gemm/problem.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/platform.hpp"

namespace warpline {

/// The recipe that runs the GEMM: the one that `impl` names, or else the default for its types.
/// With unaligned rows, that recipe's `unaligned_impl` may run instead. Throws InputError if the
/// problem is inconsistent, or if the GPU or the recipe cannot run it.
const GemmRecipe& gemm_recipe_for(const Gemm& gemm, std::string_view impl,
                                  const Platform& platform);

}  // namespace warpline
