#include "workloads/plan/casts.hpp"

#include <utility>

namespace warpline {
namespace {

enum class Operand : std::uint8_t { activation, gradient, weight };

Quantize cast_of(Operand operand, Count rows, Count columns, DataType type,
                 const TrainingRecipe& recipe) {
  const bool narrowest = is_fp4(type);
  const bool square = narrowest ? recipe.square_weights : format_of(type).weight_scale_rows > 1;
  return {.rows = rows,
          .columns = columns,
          .dtype = type,
          .orientation = Orientation::both,
          .square_blocks = operand == Operand::weight && square,
          .hadamard = operand != Operand::weight && narrowest && recipe.hadamard,
          .stochastic = operand == Operand::gradient && narrowest && recipe.stochastic,
          .rounds = recipe.rounds,
          .fused = recipe.fused};
}

}  // namespace

CastGraph with_casts(const OperationGraph& graph, std::size_t forward_nodes,
                     const TrainingRecipe& recipe, const std::string& impl) {
  CastGraph result;
  std::vector<TaskId> moved;  // each old node's new place
  for (TaskId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    for (TaskId& input : node.after) input = moved[input];
    auto* gemm = std::get_if<Gemm>(&node.item.problem);
    if (gemm != nullptr) gemm->quantize_input = false;
    if (gemm != nullptr && !gemm->accumulate && format_of(gemm->dtype).quantized()) {
      const auto cast = [&](const char* what, Operand operand, Count rows) {
        return Node{node.name + what,
                    {cast_of(operand, rows, gemm->k, gemm->dtype, recipe), "", impl}};
      };
      const bool forward = id < forward_nodes;
      if (forward) {
        result.weights.push_back(
            cast(" weight cast", Operand::weight, GemmShape(*gemm).products * gemm->n));
      }
      result.graph.push_back(
          cast(" cast", forward ? Operand::activation : Operand::gradient, GemmShape(*gemm).rows));
      result.graph.back().after = std::exchange(node.after, {result.graph.size() - 1});
    }
    moved.push_back(result.graph.size());
    result.graph.push_back(std::move(node));
  }
  return result;
}

}  // namespace warpline
