#include "workloads/kernels/gemm/operation.hpp"

#include <fmt/core.h>

#include "sim/occupancy.hpp"
#include "workloads/kernels/gemm/cta_plan.hpp"
#include "workloads/kernels/gemm/cuda_core_kernel.hpp"
#include "workloads/kernels/gemm/helper_kernels.hpp"
#include "workloads/kernels/gemm/lower.hpp"
#include "workloads/kernels/gemm/notes.hpp"
#include "workloads/kernels/gemm/operands.hpp"
#include "workloads/kernels/gemm/recipe_choice.hpp"
#include "workloads/kernels/gemm/tile_choice.hpp"

namespace warpline {
namespace {

constexpr auto kGemmOf = [](auto& item) -> auto& { return std::get<Gemm>(item.problem); };

Counts gemm_sizes(const Case& item) {
  const Gemm& gemm = kGemmOf(item);
  return {gemm.m, gemm.n, gemm.k};
}

/// Whether the problem is of the kind that measurements cover.
bool is_plain(const Gemm& gemm, const GemmRecipe& recipe) {
  return recipe.builtin && gemm.mapping == GemmMapping{} && gemm.batch == 1 && !gemm.accumulate &&
         (!gemm.packed_scales || recipe.helpers.layout_kernels == 0) && gemm.groups == 1 &&
         gemm.group_m.size() <= 1 && gemm.layout == GemmLayout::nt &&
         gemm.epilogue == GemmEpilogue::none && gemm.weight_group == 0 && !gemm.zero_points &&
         row_alignment_bytes(gemm) == kVectorBytes;
}

/// Each narrower weight type has its own kernels, so validation scores it separately.
std::string_view weights_regime(DataType stored) {
  static const auto regimes = [] {
    std::array<std::string, kCountOf<DataType>> all;
    for (const DataType type : kEvery<DataType>)
      all[static_cast<std::size_t>(type)] = fmt::format("{}_weights", name(type));
    return all;
  }();
  return regimes[static_cast<std::size_t>(stored)];
}

void lower_gemm_case(const Case& item, const Platform& platform, KernelChoice& choice,
                     Lowered& lowered) {
  const Gemm& gemm = kGemmOf(item);
  const GemmRecipe& recipe = gemm_recipe_for(gemm, item.impl, platform);
  const auto* chosen = std::get_if<GemmMapping>(&choice);
  const LoweredGemm result =
      lower_gemm(lowered.kernels, gemm, chosen != nullptr ? *chosen : gemm.mapping,
                 item.run.replay_copies, recipe, platform.gpu(), platform.machine());
  if (is_timed_alone(recipe, item.run)) add_timing(lowered.kernels, recipe);
  choice = portable(result.mapping, gemm.mapping, recipe);
  lowered.main = result.main;
  lowered.roofline = result.roofline;
  lowered.memory_bytes = result.memory_bytes;
  lowered.impl = recipe.name;
  lowered.dtype = gemm.dtype;
  if (has_narrower_weights(gemm)) lowered.regime = weights_regime(*gemm.weight_dtype);
  lowered.plain = is_plain(gemm, recipe);
  lowered.spills = recipe.spill_from > 0 &&
                   recent_cta_plan(result.mapping, gemm.dtype, recipe, platform.gpu()).spills;
  lowered.mapping = result.mapping;
}

std::vector<KernelChoice> gemm_rivals(const Case& item, const Platform& platform,
                                      const KernelChoice& current, bool wide) {
  const Gemm& gemm = kGemmOf(item);
  const GemmShape shape(gemm);
  const GemmContext context = gemm_context(shape, 0, gemm_recipe_for(gemm, item.impl, platform),
                                           platform.gpu(), platform.machine());
  std::vector<KernelChoice> rivals;
  for (const GemmMapping& mapping : promising_mappings(gemm.mapping, context, wide)) {
    if (mapping != std::get<GemmMapping>(current)) rivals.emplace_back(mapping);
  }
  return rivals;
}

std::string describe_gemm(const Case& item) {
  const Gemm& gemm = kGemmOf(item);
  const GemmShape shape(gemm);
  std::string text = fmt::format("GEMM {} x {} x {} {}", shape.rows / gemm.batch, gemm.n, gemm.k,
                                 name(gemm.dtype));
  if (has_narrower_weights(gemm)) text += fmt::format(", {} weights", name(*gemm.weight_dtype));
  if (gemm.layout != GemmLayout::nt) text += fmt::format(", layout {}", name(gemm.layout));
  if (gemm.epilogue != GemmEpilogue::none)
    text += fmt::format(", {} epilogue", name(gemm.epilogue));
  if (shape.products > gemm.batch) text += fmt::format(", {} groups", shape.products / gemm.batch);
  if (gemm.batch > 1) text += fmt::format(", batch {}", gemm.batch);
  if (gemm.quantize_input && format_of(gemm.dtype).quantized()) text += ", input quantised";
  return text;
}

/// dA[m,k] = dC W, and dW[n,k] = dC^T A, which sums over each group's rows in FP32.
Gradient gemm_gradient(const Case& item, DataType /*wide*/) {
  const Gemm& forward = kGemmOf(item);
  Gradient result{item,
                  Case{Gemm{.m = forward.n,
                            .n = forward.k,
                            .k = ceil_div(forward.m, forward.groups),
                            .dtype = forward.dtype,
                            .quantize_input = true,
                            .batch = forward.batch * forward.groups,
                            .packed_scales = true,
                            .accumulate = true},
                       "", item.impl},
                  GemmShape(forward).input_bytes()};
  Gemm& input = kGemmOf(*result.input);
  Gemm& weights = kGemmOf(*result.weights);
  std::swap(input.n, input.k);
  input.epilogue = GemmEpilogue::none;
  weights.alignment = forward.alignment;
  // Casts write transposed copies for the narrow types, and packed weights have one layout.
  if (!format_of(forward.dtype).quantized()) {
    if (!has_narrower_weights(forward)) input.layout = GemmLayout::nn;
    weights.layout = GemmLayout::tn;
  }
  result.saves_input_as_is = !format_of(forward.dtype).quantized();
  return result;
}

void keep_gemm_tile(Case& item, const Lowered& lowered, bool with_stages) {
  GemmMapping& mapping = kGemmOf(item).mapping;
  const GemmMapping asked = std::exchange(mapping, std::get<GemmMapping>(lowered.mapping));
  if (!with_stages) mapping.stages = asked.stages;
}

std::vector<ChosenColumn> gemm_columns() {
  std::vector<ChosenColumn> columns = chosen_columns<GemmMapping>();
  columns.push_back({"used_stream_k", &Gemm::schema().at("stream_k"), [](const Lowered& lowered) {
                       return Value(std::get<GemmMapping>(lowered.mapping).stream_k);
                     }});
  return columns;
}

}  // namespace

std::string describe_tiles(const Lowered& lowered, const Machine& machine) {
  const auto& map = std::get<GemmMapping>(lowered.mapping);
  const Kernel& kernel = lowered.kernels[lowered.main];
  if (kernel.name == kCudaCoreKernelName) {
    return fmt::format("{} x {} x {} on CUDA cores; {}", map.tile_m, map.tile_n, map.tile_k,
                       describe_grid(lowered, machine));
  }
  if (map.stream_k) {
    return fmt::format("{} x {} x {}, cluster {} x {}, {} stages; stream-K over {} CTAs",
                       map.tile_m, map.tile_n, map.tile_k, map.cluster_m, map.cluster_n, map.stages,
                       std::min(kernel.ctas, occupancy(kernel, machine).wave));
  }
  const std::string split = map.split_k > 1 ? fmt::format(", split-K {}", map.split_k) : "";
  return fmt::format("{} x {} x {}, cluster {} x {}, {} stages{}; {} tiles in {:.2f} waves",
                     map.tile_m, map.tile_n, map.tile_k, map.cluster_m, map.cluster_n, map.stages,
                     split, kernel.ctas, real(kernel.ctas) / real(occupancy(kernel, machine).wave));
}

Operation gemm_operation() {
  return {.name = "gemm",
          .summary = "Predict one GEMM, C[m,n] = A[m,k] x W[n,k]^T",
          .example = "--hw h100 --m 4096 --n 8192 --k 8192 --dtype fp8 --quantize-input",
          .blank = {Gemm{}},
          .parameters = with_common_parameters(Schema<Case>().nest("", kGemmOf, Gemm::schema())),
          .chosen = gemm_columns(),
          .prepare = prepare_impl<GemmRecipe>,
          .sizes = gemm_sizes,
          .lower = lower_as_library<lower_gemm_case>,
          .describe_problem = describe_gemm,
          .describe_mapping = describe_tiles,
          .notes = gemm_notes,
          .category = always<Category::gemm>,
          .gradient = gemm_gradient,
          .keep_tile = keep_gemm_tile,
          .passed_on = gemm_speed_notes,
          .tuner = {lower_gemm_case, gemm_rivals}};
}

}  // namespace warpline
