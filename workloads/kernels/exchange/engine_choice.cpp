#include "workloads/kernels/exchange/engine_choice.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "workloads/kernels/exchange/recipe.hpp"

namespace warpline {
namespace {

/// The most tokens on any one GPU.
Count most_tokens_of(const Exchange& problem) {
  if (problem.traffic.empty() || std::ssize(problem.traffic) != problem.gpus * problem.gpus)
    return problem.tokens;
  Count pairs = 1;
  for (auto row = problem.traffic.begin(); row != problem.traffic.end(); row += problem.gpus)
    pairs = std::max(pairs, std::accumulate(row, row + problem.gpus, Count{0}));
  return ceil_div(pairs, std::max<Count>(problem.topk, 1));
}

bool engine_offers(const ExchangeRecipe& recipe, const Exchange& even, const GpuSpec& gpu) {
  if (even.tokens < recipe.least_tokens) return false;
  if (recipe.most_tokens > 0 && even.tokens > recipe.most_tokens) return false;
  if (recipe.design == ExchangeDesign::per_expert) return true;
  if (domain_link(gpu) != Resource::nvlink || gpu.nvlink.domain < recipe.least_domain) return false;
  return recipe.design != ExchangeDesign::one_sided || even.gpus <= gpu.nvlink.domain;
}

/// A dispatch in FP8 and a combine in 16 bits, as most deployments have them.
double round_trip_seconds(Case item, const Platform& platform) {
  auto& problem = std::get<Exchange>(item.problem);
  double seconds = 0;
  for (const ExchangePhase phase : {ExchangePhase::dispatch, ExchangePhase::combine}) {
    problem.phase = phase;
    problem.dtype = phase == ExchangePhase::dispatch ? DataType::fp8_block : DataType::bf16;
    Lowered lowered;
    operation_of(item).lower(item, platform, lowered);
    seconds += tuning_seconds(lowered.kernels, platform.machine());
  }
  return seconds;
}

Case exchange_by(const ExchangeRecipe& recipe, Exchange problem) {
  problem.end_to_end = recipe.design != ExchangeDesign::per_expert;
  problem.hook = problem.hook && recipe.design == ExchangeDesign::per_expert;
  return {std::move(problem), "", recipe.name};
}

}  // namespace

Case as_engine_runs(const Exchange& problem, const Platform& platform) {
  // An engine picks its library before it sees the routing, so the candidates are timed on random
  // routing.
  Exchange even = problem;
  even.tokens = most_tokens_of(problem);
  even.traffic.clear();
  std::vector<const ExchangeRecipe*> offered;
  for (const char* name : {"deepep_ll", "deepep_normal", "nvlink_one_sided"}) {
    const auto& recipe = platform.recipe_named<ExchangeRecipe>(name);
    if (engine_offers(recipe, even, platform.gpu())) offered.push_back(&recipe);
  }
  const ExchangeRecipe* best =
      offered.empty() ? &platform.recipe_named<ExchangeRecipe>("deepep_ll") : offered[0];
  double least = std::numeric_limits<double>::infinity();
  for (const ExchangeRecipe* recipe : offered) {
    if (offered.size() == 1) break;
    if (const double seconds = round_trip_seconds(exchange_by(*recipe, even), platform);
        seconds < least) {
      best = recipe;
      least = seconds;
    }
  }
  return exchange_by(*best, problem);
}

}  // namespace warpline
