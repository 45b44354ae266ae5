#include "workloads/kernels/gemm/operation.hpp"

#include <fmt/core.h>

#include "workloads/catalogue.hpp"
#include "workloads/kernels/experts/lower.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/gemm/tile_choice.hpp"

namespace warpline {
namespace {

constexpr auto kExpertsOf = [](auto& item) -> auto& { return std::get<Experts>(item.problem); };

const GemmRecipe& gemm_recipe_of(const ExpertsRecipe& recipe, DataType type,
                                 const Platform& platform) {
  return platform.recipe_for<GemmRecipe>(
      type == DataType::fp8_block ? recipe.block_gemm : recipe.gemm, type);
}

bool has_narrow_cast(const ExpertsRecipe& recipe, DataType type) {
  return type == DataType::fp8_block && recipe.block_cast_ctas > 0;
}

void lower_experts_case(const Case& item, const Platform& platform, KernelChoice& choice,
                        Lowered& lowered) {
  const Experts problem = kExpertsOf(item).completed();
  const auto& recipe = platform.recipe_for<ExpertsRecipe>(item.impl, problem.dtype);
  const GemmRecipe& products = gemm_recipe_of(recipe, problem.dtype, platform);
  if (!std::holds_alternative<ExpertMappings>(choice)) choice = ExpertMappings{};
  const LoweredGemm result = lower_experts(
      lowered.kernels,
      {problem, recipe, products, platform.gpu(), platform.machine(), item.run.replay_copies},
      std::get<ExpertMappings>(choice));
  lowered.main = result.main;
  lowered.roofline = result.roofline;
  lowered.memory_bytes = result.memory_bytes;
  lowered.impl = recipe.name;
  lowered.dtype = problem.dtype;
  lowered.plain = recipe.builtin && problem.expert_tokens.empty() && problem.gated &&
                  problem.permute && problem.unpermute &&
                  !(problem.wide_cast && has_narrow_cast(recipe, problem.dtype));
  lowered.mapping = result.mapping;
}

/// The two GEMMs' times add, so each rival changes only one of them.
std::vector<KernelChoice> experts_rivals(const Case& item, const Platform& platform,
                                         const KernelChoice& current, bool wide) {
  const Experts problem = kExpertsOf(item).completed();
  if (!problem.multiply) return {};
  const GemmRecipe& recipe = gemm_recipe_of(
      platform.recipe_for<ExpertsRecipe>(item.impl, problem.dtype), problem.dtype, platform);
  const auto& kept = std::get<ExpertMappings>(current);
  std::vector<KernelChoice> rivals;
  for (std::size_t which = 0; const Gemm& gemm : expert_gemms(problem)) {
    const GemmShape shape(gemm);
    for (const GemmMapping& mapping :
         promising_mappings({}, {shape, recipe, platform.gpu(), platform.machine()}, wide)) {
      ExpertMappings pair;
      pair[which] = mapping;
      if (mapping != kept[which]) rivals.emplace_back(pair);
    }
    ++which;
  }
  return rivals;
}

std::vector<std::string> experts_notes(const Case& item, const Lowered& lowered,
                                       const Platform& platform) {
  constexpr double kWorthNaming = 1.05;
  const auto& recipe = platform.recipe_for<ExpertsRecipe>(item.impl, lowered.dtype);
  if (kExpertsOf(item).wide_cast || !has_narrow_cast(recipe, lowered.dtype)) return {};
  Case mended = item;
  kExpertsOf(mended).wide_cast = true;
  const double gain = solve(lowered.kernels, platform.machine(), item.run).seconds /
                      predict(mended, platform).estimate.seconds;
  if (gain < kWorthNaming) return {};
  return {
      fmt::format("This library casts to fp8_block with only {} on each SM, too few to hide their "
                  "waits. With a "
                  "full grid (--wide-cast) the layer would be {:.2f}x as fast.",
                  counted(recipe.block_cast_ctas, "CTA"), gain)};
}

std::string describe_experts(const Case& item) {
  const Experts problem = kExpertsOf(item).completed();
  return fmt::format("{} of {} experts of {} x {} {}, with {} from {}", problem.active_experts,
                     problem.local_experts, problem.hidden, problem.ffn, name(problem.dtype),
                     counted(problem.routed_tokens, "row"), counted(problem.tokens, "token"));
}

}  // namespace

Operation experts_operation() {
  return {
      .name = "experts",
      .summary = "Predict one GPU's experts of a MoE layer, from top-k to the weighted sum",
      .example =
          "--hw b200 --tokens 256 --hidden 7168 --ffn 2048 --topk 8 --experts 256 "
          "--local-experts 32 --active-experts 20 --dtype fp8_block",
      .blank = {Experts{}},
      .parameters = with_common_parameters(Schema<Case>().nest("", kExpertsOf, Experts::schema())),
      .chosen = chosen_columns<GemmMapping>(),
      .prepare = prepare_impl<ExpertsRecipe>,
      .sizes =
          [](const Case& item) {
            const Experts all = kExpertsOf(item).completed();
            return Counts{all.tokens, all.hidden,  all.ffn,
                          all.topk,   all.experts, all.local_experts};
          },
      .lower = lower_as_library<lower_experts_case>,
      .describe_problem = describe_experts,
      .describe_mapping = describe_tiles,
      .notes = experts_notes,
      .category = always<Category::experts>,
      .tuner = {lower_experts_case, experts_rivals}};
}

}  // namespace warpline
