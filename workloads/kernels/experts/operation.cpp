#include "workloads/kernels/gemm/operation.hpp"

#include <fmt/core.h>

#include "workloads/catalogue.hpp"
#include "workloads/kernels/experts/engine_choice.hpp"
#include "workloads/kernels/experts/gather_gemm.hpp"
#include "workloads/kernels/experts/gather_lower.hpp"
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

[[noreturn]] void refuse_weights(const ExpertsRecipe* recipe, const Experts& problem,
                                 const Platform& platform) {
  const std::string types = fmt::format("dtype '{}' with weight_dtype '{}'", name(problem.dtype),
                                        name(weight_type(problem)));
  const ExpertsRecipe* other = engine_recipe(problem, platform);
  if (recipe == nullptr || other == nullptr) {
    throw InputError(fmt::format("no built-in recipe of experts has a kernel for {} on {}", types,
                                 platform.name()),
                     "weight_dtype");
  }
  const Count group = recipe->gather.integer_group;
  const std::string limit =
      group > 0 && is_integer(weight_type(problem))
          ? fmt::format(" (its integer weights have a weight_group of {} and no zero_points)",
                        group)
          : "";
  throw InputError(fmt::format("impl '{}' has no kernel for {} on {}{}; {} has one", recipe->name,
                               types, platform.name(), limit, other->name),
                   "impl");
}

/// The named recipe. Without one, it is the usual one for the type, or an engine's for weights of
/// another type.
const ExpertsRecipe& experts_recipe_of(const Case& item, const Platform& platform) {
  const Experts& problem = kExpertsOf(item);
  const ExpertsRecipe* recipe = nullptr;
  if (item.impl.empty() && weight_type(problem) != problem.dtype) {
    platform.require(problem.dtype);
    recipe = engine_recipe(problem, platform);
  } else {
    recipe = &platform.recipe_for<ExpertsRecipe>(item.impl, problem.dtype);
  }
  if (recipe == nullptr || !has_kernel(*recipe, problem)) refuse_weights(recipe, problem, platform);
  return *recipe;
}

/// A weight type that differs from the input type runs other kernels, so validation scores it
/// separately.
std::string_view weights_regime(const Experts& problem) {
  static const auto regimes = [] {
    std::array<std::string, kCountOf<DataType>> all;
    for (const DataType type : kEvery<DataType>)
      all[static_cast<std::size_t>(type)] = fmt::format("{} weights", name(type));
    return all;
  }();
  if (weight_type(problem) == problem.dtype) return {};
  return regimes[static_cast<std::size_t>(weight_type(problem))];
}

/// Whether the GEMMs run as they did in the untuned benchmarks.
bool runs_as_untuned(const GatherLayer& layer, Count tile_m, Count tile_n) {
  if (!layer.problem.tuned || !layer.problem.multiply) return true;
  const ExpertTile& untuned = layer.untuned_tile();
  return tile_m == untuned.m && tile_n == untuned.n &&
         layer.promotion_cycles(true) == layer.promotion_cycles(false);
}

/// The measured integer weights have this group, and no zero points.
bool has_measured_groups(const Experts& problem) {
  return !is_integer(weight_type(problem)) ||
         (problem.weight_group == Experts().weight_group && !problem.zero_points);
}

void lower_experts_case(const Case& item, const Platform& platform, KernelChoice& choice,
                        Lowered& lowered) {
  const Experts problem = kExpertsOf(item).completed();
  const ExpertsRecipe& recipe = experts_recipe_of(item, platform);
  if (!std::holds_alternative<ExpertMappings>(choice)) choice = ExpertMappings{};
  auto& mappings = std::get<ExpertMappings>(choice);
  lowered.plain = recipe.builtin && problem.expert_tokens.empty() && problem.gated &&
                  problem.permute && problem.unpermute && has_measured_groups(problem) &&
                  !(problem.wide_cast && has_narrow_cast(recipe, problem.dtype));
  LoweredGemm result;
  if (recipe.gathers()) {
    const GatherLayer layer(problem, recipe, platform.gpu(), platform.machine(),
                            item.run.replay_copies);
    const ExpertTile* chosen = layer.tile_with(mappings[0]);
    const ExpertTile& tile = chosen != nullptr ? *chosen : library_tile(layer);
    mappings.fill(mapping_of(tile));
    result = lower_gathering_experts(lowered.kernels, layer, tile);
    lowered.plain = lowered.plain && runs_as_untuned(layer, tile.m, tile.n);
  } else {
    const GemmRecipe& products = gemm_recipe_of(recipe, problem.dtype, platform);
    result = lower_experts(
        lowered.kernels,
        {problem, recipe, products, platform.gpu(), platform.machine(), item.run.replay_copies},
        mappings);
  }
  lowered.main = result.main;
  lowered.roofline = result.roofline;
  lowered.memory_bytes = result.memory_bytes;
  lowered.impl = recipe.name;
  lowered.dtype = problem.dtype;
  lowered.regime = weights_regime(problem);
  lowered.mapping = result.mapping;
}

/// Both GEMMs read one list of rows, and so share their tile.
std::vector<KernelChoice> gather_rivals(const GatherLayer& layer, const ExpertMappings& kept) {
  std::vector<KernelChoice> rivals;
  for (const ExpertTile* tile : layer.tuner_tiles()) {
    const GemmMapping mapping = mapping_of(*tile);
    if (mapping != kept[0]) rivals.emplace_back(ExpertMappings{mapping, mapping});
  }
  return rivals;
}

/// Candidates for retuning. If the library permutes the rows, the two GEMMs' times add, so each
/// candidate changes only one GEMM.
std::vector<KernelChoice> experts_rivals(const Case& item, const Platform& platform,
                                         const KernelChoice& current, bool wide) {
  const Experts problem = kExpertsOf(item).completed();
  if (!problem.multiply) return {};
  const ExpertsRecipe& library = experts_recipe_of(item, platform);
  const auto& kept = std::get<ExpertMappings>(current);
  if (library.gathers())
    return gather_rivals({problem, library, platform.gpu(), platform.machine(), 0}, kept);
  const GemmRecipe& recipe = gemm_recipe_of(library, problem.dtype, platform);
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

/// How many times as fast the layer is with a flag set; 0 if the gain is not worth a note.
double gain_with(bool Experts::*flag, const Case& item, const Lowered& lowered,
                 const Platform& platform) {
  constexpr double kWorthNaming = 1.05;
  Case mended = item;
  kExpertsOf(mended).*flag = true;
  const double gain = solve(lowered.kernels, platform.machine(), item.run).seconds /
                      predict(mended, platform).estimate.seconds;
  return gain < kWorthNaming ? 0 : gain;
}

std::vector<std::string> gather_notes(const Case& item, const Lowered& lowered,
                                      const ExpertsRecipe& recipe, const Platform& platform) {
  const Experts problem = kExpertsOf(item).completed();
  if (!problem.multiply) return {};
  const GatherLayer layer(problem, recipe, platform.gpu(), platform.machine(), 0);
  const auto& used = std::get<GemmMapping>(lowered.mapping);
  std::vector<std::string> notes;
  if (layer.hidden > problem.hidden || layer.ffn > problem.ffn) {
    notes.push_back(fmt::format("{} pads mxfp4 experts of {} x {} to {} x {}.", recipe.name,
                                problem.hidden, problem.ffn, layer.hidden, layer.ffn));
  }
  if (!runs_as_untuned(layer, used.tile_m, used.tile_n)) {
    notes.push_back(
        fmt::format("No measurement backs this tuned kernel, since {} was only measured untuned.",
                    recipe.name));
  }
  if (problem.tuned) return notes;
  if (const double gain = gain_with(&Experts::tuned, item, lowered, platform); gain > 0) {
    notes.push_back(fmt::format(
        "This is the library untuned, as it was measured. With the kernel that suits the load "
        "(--tuned), the layer would be {:.2f}x as fast.",
        gain));
  }
  return notes;
}

std::vector<std::string> experts_notes(const Case& item, const Lowered& lowered,
                                       const Platform& platform) {
  const ExpertsRecipe& recipe = experts_recipe_of(item, platform);
  if (recipe.gathers()) return gather_notes(item, lowered, recipe, platform);
  if (kExpertsOf(item).wide_cast || !has_narrow_cast(recipe, lowered.dtype)) return {};
  const double gain = gain_with(&Experts::wide_cast, item, lowered, platform);
  if (gain == 0) return {};
  return {
      fmt::format("This library casts to fp8_block with only {} on each SM, too few to hide their "
                  "waits. With a "
                  "full grid (--wide-cast) the layer would be {:.2f}x as fast.",
                  counted(recipe.block_cast_ctas, "CTA"), gain)};
}

std::string describe_experts(const Case& item) {
  const Experts problem = kExpertsOf(item).completed();
  std::string types(name(problem.dtype));
  if (weight_type(problem) != problem.dtype)
    types = fmt::format("{} and {} inputs", name(weight_type(problem)), types);
  return fmt::format("{} of {} experts of {} x {} {}, with {} from {}", problem.active_experts,
                     problem.local_experts, problem.hidden, problem.ffn, types,
                     counted(problem.routed_tokens, "row"), counted(problem.tokens, "token"));
}

std::string describe_expert_tiles(const Lowered& lowered, const Machine& machine) {
  const Kernel& kernel = lowered.kernels[lowered.main];
  if (kernel.name != kStreamKGemm) return describe_tiles(lowered, machine);
  const auto& map = std::get<GemmMapping>(lowered.mapping);
  return fmt::format("{} x {} x {}, {} stages; stream-K over {}", map.tile_m, map.tile_n,
                     map.tile_k, map.stages, counted(kernel.ctas, "SM"));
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
      .describe_mapping = describe_expert_tiles,
      .notes = experts_notes,
      .category = always<Category::experts>,
      .tuner = {lower_experts_case, experts_rivals}};
}

}  // namespace warpline
