#include "workloads/kernels/scan/engine_choice.hpp"

#include "workloads/kernels/scan/library_kernels.hpp"

namespace warpline {

Case as_engine_runs(const Scan& problem, const Platform& platform) {
  const auto& general = platform.recipe_named<ScanRecipe>("triton");
  const auto& fused = platform.recipe_named<ScanRecipe>("trtllm");
  Case item{.problem = problem, .impl = general.name};
  if (fused.types.empty() || !walks_chunks(problem, fused)) return item;
  if (!keeps_on_chip(real(problem.head_dim * problem.state) * kFloatBytes, platform.gpu()))
    return item;

  // The fused kernel fills the GPU only with a head and sequence for each SM, so a tuned engine
  // times both.
  problem.check();
  const auto seconds = [&](const ScanRecipe& recipe) {
    Kernels kernels;
    add_library_scan(kernels, problem, 0, recipe, platform);
    return tuning_seconds(kernels, platform.machine());
  };
  if (seconds(fused) < seconds(general)) item.impl = fused.name;
  return item;
}

}  // namespace warpline
