#include "workloads/plan/casts.hpp"

#include <utility>

namespace warpline {
namespace {

enum class Operand : std::uint8_t { activation, gradient, weight };

Quantize cast_of(Operand operand, Count rows, Count columns, DataType type,
                 const CastOptions& options) {
  const TrainingRecipe& recipe = options.recipe;
  const bool has_one_scale = type == DataType::fp8;
  const bool narrowest = is_fp4(type);
  const bool square = narrowest ? recipe.square_weights : format_of(type).weight_scale_rows > 1;
  return {
      .rows = rows,
      .columns = columns,
      .dtype = type,
      .orientation = has_one_scale && options.one_fp8_copy ? Orientation::rows : Orientation::both,
      .square_blocks = operand == Operand::weight && square,
      .hadamard = operand != Operand::weight && narrowest && recipe.hadamard,
      .stochastic = operand == Operand::gradient && narrowest && recipe.stochastic,
      .rounds = recipe.rounds,
      .fused = recipe.fused,
      .part = has_one_scale && options.fuse_amax && operand != Operand::weight ? QuantizePart::cast
                                                                               : QuantizePart::all};
}

}  // namespace

OperationGraph add_casts(OperationGraph& graph, const CastOptions& options) {
  OperationGraph weights;
  rewrite(graph, [&](Node& node, OperationGraph& out) {
    auto* gemm = std::get_if<Gemm>(&node.item.problem);
    if (gemm != nullptr) gemm->quantize_input = false;
    // A weight gradient, which accumulates, reads what the other two GEMMs' casts wrote.
    if (gemm != nullptr && !gemm->accumulate && format_of(gemm->dtype).quantized()) {
      const auto cast = [&](const char* suffix, Operand operand, Count rows) {
        const Quantize problem = cast_of(operand, rows, gemm->k, gemm->dtype, options);
        return Node{
            .name = node.name + suffix,
            .item = {problem, "", options.impl},
            .part = node.part,
            .backward = node.backward,
            .kept = {.training_bytes = operand == Operand::weight ? problem.output_bytes() : 0},
            .in_mixture = node.in_mixture,
            .marks = operand == Operand::weight ? TrainingMarks() : node.marks};
      };
      const GemmShape shape(*gemm);
      if (!node.backward)
        weights.push_back(cast(" weight cast", Operand::weight, shape.products * gemm->n));
      out.push_back(
          cast(" cast", node.backward ? Operand::gradient : Operand::activation, shape.rows));
      out.back().after = std::exchange(node.after, {out.size() - 1});
    }
    out.push_back(std::move(node));
  });
  return weights;
}

void add_casts(Plan& plan, const TrainingRecipe& recipe, const std::string& impl) {
  for (std::size_t i = 0, end = plan.segments.size(); i < end; ++i) {
    OperationGraph weights = add_casts(plan.segments[i].graph, {recipe, impl});
    if (!weights.empty()) plan.segments.push_back({std::move(weights), plan.segments[i].copies});
  }
}

}  // namespace warpline
