#include "workloads/kernels/gemm/operation.hpp"

#include <fmt/core.h>

#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "sim/occupancy.hpp"
#include "workloads/kernels/gemm/cta_plan.hpp"
#include "workloads/kernels/gemm/lower.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/kernels/gemm/tile_choice.hpp"

namespace warpline {
namespace {

constexpr auto kGemmOf = [](auto& item) -> auto& { return std::get<Gemm>(item.problem); };

/// The fast kernels copy rows that start on 16 bytes.
bool is_aligned(const Gemm& gemm) {
  const Format& format = format_of(gemm.dtype);
  const auto whole = [](double bytes) {
    return static_cast<Count>(2 * bytes) % static_cast<Count>(2 * kVectorBytes) == 0;
  };
  return whole(real(gemm.k) * format.element_bytes) && whole(real(gemm.n) * format.result_bytes());
}

Counts gemm_sizes(const Case& item) {
  const Gemm& gemm = kGemmOf(item);
  return {gemm.m, gemm.n, gemm.k};
}

void lower_gemm_case(const Case& item, const Platform& platform, KernelChoice& choice,
                     Lowered& lowered) {
  const Gemm& gemm = kGemmOf(item);
  const auto& recipe = platform.recipe_for<GemmRecipe>(item.impl, gemm.dtype);
  const auto* chosen = std::get_if<GemmMapping>(&choice);
  const LoweredGemm result =
      lower_gemm(lowered.kernels, gemm, chosen != nullptr ? *chosen : gemm.mapping,
                 item.run.replay_copies, recipe, platform.gpu(), platform.machine());
  choice = portable(result.mapping, gemm.mapping, recipe);
  lowered.main = result.main;
  lowered.roofline = result.roofline;
  lowered.memory_bytes = result.memory_bytes;
  lowered.impl = recipe.name;
  lowered.dtype = gemm.dtype;
  lowered.plain = recipe.builtin && gemm.mapping == GemmMapping{} && gemm.batch == 1 &&
                  !gemm.accumulate && (!gemm.packed_scales || recipe.helpers.layout_kernels == 0) &&
                  gemm.groups == 1 && gemm.group_m.size() <= 1 && is_aligned(gemm);
  lowered.spills = recipe.spill_from > 0 &&
                   recent_cta_plan(result.mapping, gemm.dtype, recipe, platform.gpu()).spills;
  lowered.mapping = result.mapping;
}

std::vector<KernelChoice> gemm_rivals(const Case& item, const Platform& platform,
                                      const KernelChoice& current, bool wide) {
  const Gemm& gemm = kGemmOf(item);
  const GemmShape shape(gemm);
  const GemmContext context{shape, platform.recipe_for<GemmRecipe>(item.impl, gemm.dtype),
                            platform.gpu(), platform.machine()};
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
  if (shape.products > gemm.batch) text += fmt::format(", {} groups", shape.products / gemm.batch);
  if (gemm.batch > 1) text += fmt::format(", batch {}", gemm.batch);
  if (gemm.quantize_input && format_of(gemm.dtype).quantized()) text += ", input quantised";
  return text;
}

/// Says so where the usual library for a type is much slower on this shape than cuBLAS.
std::optional<std::string> slow_library_note(const Case& item, const Lowered& lowered,
                                             const GemmRecipe& usual, const Platform& platform) {
  constexpr double kWorthNaming = 1.2;
  const Gemm& gemm = kGemmOf(item);
  const auto& cublas = platform.recipe_named<GemmRecipe>("cublas");
  if (!item.impl.empty() || &usual == &cublas || gemm.mapping != GemmMapping{} ||
      !contains(cublas.types, gemm.dtype))
    return std::nullopt;
  Case other = item;
  other.impl = cublas.name;
  try {
    const double ratio = solve(lowered.kernels, platform.machine(), item.run).seconds /
                         predict(other, platform).estimate.seconds;
    if (ratio < kWorthNaming) return std::nullopt;
    return fmt::format(
        "{}, the usual library for {}, takes {:.1f}x as long as cublas on this shape. To change "
        "it, give --impl cublas, or for a model --gemm-impl cublas.",
        usual.name, name(gemm.dtype), ratio);
  } catch (const InputError&) {  // on changed hardware, no tile of cuBLAS may fit
    return std::nullopt;
  }
}

std::vector<std::string> gemm_speed_notes(const Case& item, const Lowered& lowered,
                                          const Platform& platform) {
  const Gemm& gemm = kGemmOf(item);
  const auto& recipe = platform.recipe_for<GemmRecipe>(item.impl, gemm.dtype);
  const GpuSpec& gpu = platform.gpu();
  std::vector<std::string> notes;
  if (lowered.spills) {
    notes.emplace_back(
        "This tile spills registers, which shows as L2 traffic. Another --tile-m or --tile-n is "
        "likely far faster.");
  }
  if (const auto note = slow_library_note(item, lowered, recipe, platform)) notes.push_back(*note);
  if (!is_aligned(gemm)) {
    notes.emplace_back(
        "Rows of n or k are not whole 16-byte units. This is the time if they are padded; if not, "
        "libraries are far slower or refuse.");
  }
  if (is_fp4(gemm.dtype) && gpu.tensor.wide_fp4_gain > 1 && !recipe.wide_fp4) {
    notes.emplace_back(
        "The datasheet's peak needs the deeper FP4 instruction, which this recipe does not use.");
  }
  return notes;
}

std::vector<std::string> gemm_notes(const Case& item, const Lowered& lowered,
                                    const Platform& platform) {
  const Gemm& gemm = kGemmOf(item);
  std::vector<std::string> notes = gemm_speed_notes(item, lowered, platform);
  if (format_of(gemm.dtype).quantized() && !gemm.quantize_input) {
    notes.emplace_back(
        "The input is taken as quantised already. The measurements include its cast "
        "(--quantize-input), so they do not back the GEMM alone.");
  }
  return notes;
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
  std::swap(kGemmOf(*result.input).n, kGemmOf(*result.input).k);
  result.saves_input_as_is = !format_of(forward.dtype).quantized();
  return result;
}

void keep_gemm_tile(Case& item, const Lowered& lowered, bool with_stages) {
  GemmMapping& mapping = kGemmOf(item).mapping;
  const GemmMapping asked = std::exchange(mapping, std::get<GemmMapping>(lowered.mapping));
  if (!with_stages) mapping.stages = asked.stages;
}

}  // namespace

std::string describe_tiles(const Lowered& lowered, const Machine& machine) {
  const auto& map = std::get<GemmMapping>(lowered.mapping);
  const Kernel& kernel = lowered.kernels[lowered.main];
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
          .chosen = chosen_columns<GemmMapping>(),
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
