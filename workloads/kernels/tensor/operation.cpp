#include <fmt/core.h>

#include "models/peaks.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels/tensor/lower.hpp"

namespace warpline {
namespace {

constexpr auto kTensorOf = [](auto& item) -> auto& { return std::get<TensorKernel>(item.problem); };

/// In the order of TensorFunction.
constexpr std::array<void (*)(const TensorContext&), kCountOf<TensorFunction>> kTensorLowerings{
    add_map_kernel,       add_concat_kernel,    add_reduce_kernel,      add_softmax_kernel,
    add_row_norm_kernels, add_row_norm_kernels, add_group_norm_kernels, add_batch_norm_kernels,
    add_indexing_kernel,  add_indexing_kernel,  add_stencil_kernel,     add_foreach_kernels,
    add_fused_kernel};

/// The bytes that the operator cannot avoid moving.
double least_bytes(const TensorKernel& problem, const TensorShape& shape) {
  using enum TensorFunction;
  const double read = shape.reads.empty() ? 0 : shape.elements * shape.reads[0].element_bytes;
  const double written = shape.elements * shape.writes[0].element_bytes;
  switch (problem.function) {
    case reduce:
      return shape.touched_bytes(shape.reads[0], shape.elements, 1) +
             written / shape.axis_elements();
    case gather:
    case scatter: {
      const Operand& indexed = problem.function == gather ? shape.reads[0] : shape.writes[0];
      const double table = indexed.own_elements * indexed.element_bytes;
      return std::min(read, written) + std::min({read, written, table > 0 ? table : read});
    }
    case softmax:
    case layer_norm:
    case rms_norm:
    case group_norm:
    case batch_norm:
      return (problem.pass == Pass::backward ? 2 : 1) * read + written;
    default:
      return shape.bytes();
  }
}

void lower_tensor_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const TensorKernel& problem = kTensorOf(item);
  const TensorShape shape(problem);
  const auto& recipe =
      platform.recipe_named<TensorRecipe>(item.impl.empty() ? kUsualTensorRecipe : item.impl);
  const GpuSpec& gpu = platform.gpu();
  const double bytes = least_bytes(problem, shape);
  const double cold = cold_share_of(bytes, problem.warm, item.run.replay_copies, gpu.l2);
  const TensorContext context{{lowered.kernels, recipe, gpu, cold}, problem, shape};
  kTensorLowerings[static_cast<std::size_t>(problem.function)](context);
  Count launches = 0;
  for (const Kernel& kernel : lowered.kernels) launches += kernel.launches;
  context.add_helpers(problem.kernel_count - launches);
  lowered.roofline = memory_roofline(bytes, gpu);
  lowered.memory_bytes = bytes;
  lowered.impl = recipe.name;
  lowered.plain = false;
}

std::string describe_tensor(const Case& item) {
  const TensorKernel& problem = kTensorOf(item);
  const TensorShape shape(problem);
  const bool maps = problem.function == TensorFunction::map;
  std::string_view what = maps ? name(problem.functor) : name(problem.function);
  if (maps && problem.functor == Functor::add) what = "elementwise";  // `add` covers many ops
  if (maps && shape.reads.empty()) what = "fill";
  return fmt::format("{}{}{} {}", maps && !shape.is_dense() ? "strided " : "", what,
                     problem.pass == Pass::backward ? " backward" : "", problem.dims);
}

std::vector<std::string> tensor_notes(const Case& /*item*/, const Lowered& /*lowered*/,
                                      const Platform& /*platform*/) {
  return {
      "The kernels follow PyTorch's sources. Only its commonest forward kernels have been compared "
      "with measurements, in two H100 traces."};
}

}  // namespace

Operation tensor_operation() {
  return {.name = "tensor",
          .summary =
              "Predict one of PyTorch's memory-bound operators, from its shapes, strides and types",
          .example = "--hw h100 --dims 8192x4096 --reads bf16+bf16@0x1",
          .blank = {TensorKernel{}},
          .parameters =
              with_common_parameters(Schema<Case>().nest("", kTensorOf, TensorKernel::schema())),
          .prepare = prepare_impl<TensorRecipe>,
          .sizes = [](const Case& item) { return TensorShape(kTensorOf(item)).dims; },
          .lower = lower_tensor_case,
          .describe_problem = describe_tensor,
          .notes = tensor_notes};
}

}  // namespace warpline
