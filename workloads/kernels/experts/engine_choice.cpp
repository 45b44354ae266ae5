#include "workloads/kernels/experts/engine_choice.hpp"

#include <array>
#include <utility>

#include <fmt/core.h>

#include "models/tensor_core.hpp"
#include "workloads/kernels/experts/gather_layer.hpp"

namespace warpline {
namespace {

/// The order in which engines try the libraries (vLLM 0.24, fused_moe/oracle). Each one's recipe
/// says on which GPUs it runs, and with which types.
constexpr auto kEngineOrder = std::to_array<std::string_view>(
    {"trtllm_gen", "triton_ogs", "marlin", "triton", "flashinfer_cutlass"});

}  // namespace

const ExpertsRecipe* engine_recipe(const Experts& problem, const Platform& platform) {
  if (!supports(platform.gpu(), problem.dtype)) return nullptr;
  const bool is_split = problem.local_experts > 0 && problem.local_experts < problem.experts;
  const ExpertsRecipe* first = nullptr;
  for (const std::string_view library : kEngineOrder) {
    const auto& recipe = platform.recipe_named<ExpertsRecipe>(library);
    if (!has_kernel(recipe, problem)) continue;
    if (is_split && contains(recipe.split_engine_for, problem.dtype)) return &recipe;
    if (first == nullptr) first = &recipe;
  }
  return first;
}

Case as_engine_runs(Experts problem, const Platform& platform) {
  const DataType asked = problem.dtype;
  const DataType weights = weight_type(problem);
  problem.tuned = true;
  problem.wide_cast = true;
  // An MXFP4 checkpoint leaves the inputs' type to the kernel, and MXFP8 needs no widening. The
  // last resort keeps the weights packed, and widens them for 16-bit inputs.
  const DataType best = weights == DataType::mxfp4 ? DataType::mxfp8 : asked;
  const DataType widened = format_of(weights).quantized() ? DataType::bf16 : asked;
  for (const DataType inputs : {best, asked, widened}) {
    problem.dtype = inputs;
    problem.weight_dtype = weights != inputs ? std::optional(weights) : std::nullopt;
    if (const ExpertsRecipe* recipe = engine_recipe(problem, platform))
      return {.problem = std::move(problem), .impl = recipe->name};
  }
  throw InputError(fmt::format("no engine has expert kernels for {} weights and dtype '{}' on {}",
                               name(weights), name(asked), platform.name()),
                   "dtype");
}

}  // namespace warpline
