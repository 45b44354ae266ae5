#include <fmt/core.h>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {
namespace {

constexpr auto kElementwiseOf = [](auto& item) -> auto& {
  return std::get<Elementwise>(item.problem);
};

void lower_elementwise_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const Elementwise& problem = kElementwiseOf(item);
  problem.check();
  const auto& recipe =
      platform.recipe_named<ElementwiseRecipe>(item.impl.empty() ? "fused" : item.impl);
  const GpuSpec& gpu = platform.gpu();
  const double bytes = problem.read_bytes() + problem.write_bytes();
  const Count copies = std::max<Count>(item.run.replay_copies, problem.warm ? 1 : 0);
  add_elementwise_kernel(lowered.kernels, problem, cold_share(bytes, copies, gpu.l2), recipe, gpu);
  lowered.roofline = memory_roofline(bytes, gpu);
  lowered.memory_bytes = bytes;
  lowered.impl = recipe.name;
}

std::string describe_elementwise(const Case& item) {
  const Elementwise& problem = kElementwiseOf(item);
  return fmt::format("{}{} {} x {}", name(problem.kind),
                     problem.pass == Pass::backward ? " backward" : "", problem.rows,
                     problem.columns);
}

Gradient elementwise_gradient(const Case& item, DataType /*wide*/) {
  using enum ElementwiseKind;
  const Elementwise& forward = kElementwiseOf(item);
  if (forward.kind == cast) return {};
  const bool is_linear = contains(std::array{residual, rope, scatter}, forward.kind);
  Gradient result{item, {}, is_linear ? 0 : forward.read_bytes()};
  kElementwiseOf(*result.input).pass = Pass::backward;
  return result;
}

Category elementwise_category(const Case& item) {
  return kElementwiseOf(item).kind == ElementwiseKind::optimizer ? Category::optimizer
                                                                 : Category::other;
}

}  // namespace

Operation elementwise_operation() {
  return {
      .name = "elementwise",
      .summary = "Predict a memory-bound kernel: a norm, RoPE, an activation, a residual or a cast",
      .example = "--hw h100 --function norm --rows 8192 --columns 8192",
      .blank = {Elementwise{}},
      .parameters =
          with_common_parameters(Schema<Case>().nest("", kElementwiseOf, Elementwise::schema())),
      .prepare = prepare_impl<ElementwiseRecipe>,
      .sizes =
          [](const Case& item) {
            return Counts{kElementwiseOf(item).rows, kElementwiseOf(item).columns};
          },
      .lower = lower_elementwise_case,
      .describe_problem = describe_elementwise,
      .category = elementwise_category,
      .gradient = elementwise_gradient};
}

}  // namespace warpline
