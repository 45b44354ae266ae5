#include "workloads/kernels/gemm/notes.hpp"

#include <fmt/core.h>

#include "workloads/kernels/gemm/cuda_core_kernel.hpp"
#include "workloads/kernels/gemm/helper_kernels.hpp"
#include "workloads/kernels/gemm/lower.hpp"
#include "workloads/kernels/gemm/operands.hpp"
#include "workloads/kernels/gemm/recipe_choice.hpp"

namespace warpline {
namespace {

/// A note if the default library for the type is much slower on this shape than cuBLAS.
std::optional<std::string> slow_library_note(const Case& item, const Lowered& lowered,
                                             const GemmRecipe& usual, const Platform& platform) {
  constexpr double kWorthNaming = 1.2;
  const Gemm& gemm = std::get<Gemm>(item.problem);
  const auto& cublas = platform.recipe_named<GemmRecipe>("cublas");
  if (!item.impl.empty() || &usual == &cublas || gemm.mapping != GemmMapping{} ||
      has_narrower_weights(gemm) || usual.name == cublas.unaligned_impl ||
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
        "it, give --gemm-impl cublas for a model, or --impl cublas for one GEMM.",
        usual.name, name(gemm.dtype), ratio);
  } catch (const InputError&) {  // on changed hardware, no tile of cuBLAS may fit
    return std::nullopt;
  }
}

std::string unaligned_note(const Case& item, const Lowered& lowered, const GemmContext& context,
                           const Platform& platform) {
  const Gemm& gemm = context.shape.gemm();
  if (!context.is_narrow()) {
    return "Rows of the matrices are not whole 16-byte units. This is the time if they are padded; "
           "if not, libraries are far slower or refuse.";
  }
  const auto elements = static_cast<Count>(kVectorBytes / format_of(gemm.dtype).element_bytes);
  std::string note = fmt::format(
      "Rows of the matrices start on only {} bytes, so an mma.sync kernel with narrow loads runs.",
      context.copy_bytes);
  Case padded = item;
  std::get<Gemm>(padded.problem).alignment = elements;
  try {
    const double ratio = solve(lowered.kernels, platform.machine(), item.run).seconds /
                         predict(padded, platform).estimate.seconds;
    note += fmt::format(
        " It takes {:.1f}x as long as with rows padded to {} elements (--alignment {}).", ratio,
        elements, elements);
  } catch (const InputError&) {  // the tile that was asked for may not fit the faster kernel
  }
  return note;
}

std::string widening_note(const Lowered& lowered, const GemmContext& context) {
  const bool is_gemv = runs_on_cuda_cores(std::get<GemmMapping>(lowered.mapping), context.recipe);
  return fmt::format(
      "The {} weights stay packed in memory, and {} widens them to {} {}.",
      name(context.widened->type), context.recipe.name, name(context.shape.dtype),
      is_gemv ? "in a kernel that multiplies on CUDA cores" : "again for each tile of rows");
}

/// The ways in which the problem differs from every measured one.
Names unmeasured_features(const GemmContext& context) {
  const Gemm& gemm = context.shape.gemm();
  Names features;
  if (gemm.layout != GemmLayout::nt) features.emplace_back("this layout");
  if (gemm.epilogue != GemmEpilogue::none) features.emplace_back("a fused epilogue");
  if (context.is_narrow()) features.emplace_back("unaligned rows");
  if (gemm.mapping.stream_k) features.emplace_back("stream-K");
  if (gemm.weight_group > 0 || gemm.zero_points) features.emplace_back("groups of weights");
  return features;
}

}  // namespace

std::vector<std::string> gemm_speed_notes(const Case& item, const Lowered& lowered,
                                          const Platform& platform) {
  const Gemm& gemm = std::get<Gemm>(item.problem);
  const GemmRecipe& recipe = gemm_recipe_for(gemm, item.impl, platform);
  const GpuSpec& gpu = platform.gpu();
  const GemmShape shape(gemm);
  const GemmContext context = gemm_context(shape, 0, recipe, gpu, platform.machine());
  std::vector<std::string> notes;
  if (lowered.spills) {
    notes.emplace_back(
        "This tile spills registers, which shows as L2 traffic. Another --tile-m or --tile-n is "
        "likely far faster.");
  }
  if (const auto note = slow_library_note(item, lowered, recipe, platform)) notes.push_back(*note);
  if (row_alignment_bytes(gemm) < kVectorBytes && gemm.dtype != DataType::fp32)
    notes.push_back(unaligned_note(item, lowered, context, platform));
  if (transposes_first(context)) {
    notes.push_back(fmt::format(
        "These tensor cores read {} only in layout nt, so the operands are transposed first.",
        name(gemm.dtype)));
  }
  if (context.is_legacy() && !context.is_narrow() && gemm.dtype != DataType::fp32 &&
      gpu.tensor.sync_ratio < 1) {
    notes.push_back(
        fmt::format("{} multiplies with mma.sync, which reaches {:.0f}% of this GPU's 16-bit peak.",
                    recipe.name, 100 * gpu.tensor.sync_ratio));
  }
  if (gemm.dtype == DataType::int8 && gpu.tensor.int8_ratio < 1) {
    notes.push_back(
        fmt::format("This GPU multiplies int8 at {:.2g} times its 16-bit rate. With --dtype bf16 "
                    "--weight-dtype int8, the weights are widened instead.",
                    gpu.tensor.int8_ratio));
  }
  if (is_fp4(gemm.dtype) && gpu.tensor.wide_fp4_gain > 1 && !recipe.wide_fp4) {
    notes.emplace_back(
        "The datasheet's peak needs the deeper FP4 instruction, which this recipe does not use.");
  }
  if (is_timed_alone(recipe, item.run)) {
    notes.push_back(
        fmt::format("The time holds {:.1f} us that {}'s benchmark spends on timing one call. "
                    "--replay-copies or --sustained leaves them out.",
                    recipe.timing_launches * gpu.launch.kernel / kMicro, recipe.name));
  }
  return notes;
}

std::vector<std::string> gemm_notes(const Case& item, const Lowered& lowered,
                                    const Platform& platform) {
  const Gemm& gemm = std::get<Gemm>(item.problem);
  const GemmShape shape(gemm);
  const GemmContext context = gemm_context(shape, 0, gemm_recipe_for(gemm, item.impl, platform),
                                           platform.gpu(), platform.machine());
  std::vector<std::string> notes = gemm_speed_notes(item, lowered, platform);
  if (context.widened) notes.push_back(widening_note(lowered, context));
  if (format_of(gemm.dtype).quantized() && !is_integer(gemm.dtype) && !gemm.quantize_input) {
    notes.emplace_back(
        "The input is taken as quantised already. The measurements include its cast "
        "(--quantize-input), so they do not back the GEMM alone.");
  }
  if (const Names features = unmeasured_features(context); !features.empty())
    notes.push_back(fmt::format("No measured GEMM has {}.", join(features, " or ")));
  return notes;
}

}  // namespace warpline
