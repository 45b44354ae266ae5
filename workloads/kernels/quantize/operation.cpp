#include "workloads/kernels/rng/operation.hpp"

#include <fmt/core.h>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {
namespace {

constexpr auto kQuantizeOf = [](auto& item) -> auto& { return std::get<Quantize>(item.problem); };

void lower_quantize_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const Quantize& problem = kQuantizeOf(item);
  problem.check();
  platform.require(problem.dtype);
  const auto& recipe =
      platform.recipe_named<QuantizeRecipe>(item.impl.empty() ? "tiled" : item.impl);
  const GpuSpec& gpu = platform.gpu();
  const double bytes =
      problem.input_bytes() + (problem.part == QuantizePart::amax ? 0 : problem.output_bytes());
  lowered.main = add_quantize_kernels(lowered.kernels, problem,
                                      cold_share(bytes, item.run.replay_copies, gpu.l2), recipe,
                                      rng_recipe(platform, ""), gpu);
  lowered.roofline = memory_roofline(bytes, gpu);
  lowered.memory_bytes = bytes;
  lowered.impl = recipe.name;
  lowered.dtype = problem.dtype;
}

std::string describe_quantize(const Case& item) {
  const Quantize& problem = kQuantizeOf(item);
  std::string text = fmt::format(
      "{} {} x {} to {}, {}", problem.part == QuantizePart::all ? "quantise" : name(problem.part),
      problem.rows, problem.columns, name(problem.dtype),
      problem.orientation == Orientation::both ? "both ways"
                                               : "along " + std::string(name(problem.orientation)));
  if (problem.square_blocks) text += ", 2D";
  if (problem.hadamard) text += ", Hadamard";
  if (problem.stochastic) text += ", stochastic";
  return problem.fused ? text : text + ", unfused";
}

}  // namespace

Operation quantize_operation() {
  return {
      .name = "quantize",
      .summary = "Predict the kernels that quantise a BF16 tensor for training",
      .example = "--hw b200 --rows 8192 --columns 8192 --orientation both --hadamard --stochastic",
      .blank = {Quantize{}},
      .parameters =
          with_common_parameters(Schema<Case>().nest("", kQuantizeOf, Quantize::schema())),
      .prepare = prepare_impl<QuantizeRecipe>,
      .sizes =
          [](const Case& item) {
            return Counts{kQuantizeOf(item).rows, kQuantizeOf(item).columns};
          },
      .lower = lower_quantize_case,
      .describe_problem = describe_quantize,
      .notes =
          [](const Case&, const Lowered&, const Platform&) {
            return std::vector<std::string>{
                "The casts' times are fitted to a dozen published NVFP4 kernels on GB200 "
                "(docs/papers.md)."};
          },
      .category = always<Category::quantize>};
}

}  // namespace warpline
