// Recomputation trades memory for time: some of a layer's forward pass runs again before its
// backward pass, and so what those nodes produce need not be kept in between.
#include "workloads/training/passes.hpp"

namespace warpline {
namespace {

bool is_norm_or_activation(const Node& node) {
  using enum ElementwiseKind;
  const auto* problem = std::get_if<Elementwise>(&node.item.problem);
  return problem != nullptr &&
         contains(std::array{norm, activation, gated_activation}, problem->kind);
}

/// `gemms` counts the layer's GEMMs up to and including this node.
bool is_selected(const Node& node, Selective rule, Count gemms) {
  if (rule == Selective::attention) return node.category() == Category::attention;
  if (rule == Selective::elementwise) return is_norm_or_activation(node);
  if (node.category() == Category::gemm) return gemms % 2 == 0;
  return node.category() == Category::other;
}

/// torch.utils.checkpoint stops as soon as it has rebuilt every saved tensor. The last one is the
/// input of the layer's last GEMM, unless a later node saves that GEMM's output, as in an MoE
/// layer.
void drop_last_gemm(OperationGraph& repeated) {
  while (repeated.size() > 1 && repeated.back().kept.activation_bytes == 0) repeated.pop_back();
  if (repeated.size() < 2 || repeated.back().category() != Category::gemm) return;
  const double input_bytes = repeated.back().kept.activation_bytes;
  repeated.pop_back();
  repeated.back().kept.activation_bytes += input_bytes;
}

}  // namespace

void choose_recomputed(OperationGraph& graph, const TrainingJob& job) {
  if (job.layout.recompute == Recompute::none) return;
  Count gemms = 0;
  for (Node& node : graph) {
    if (node.backward) break;
    if (node.category() == Category::gemm) ++gemms;
    node.marks.recomputed = job.layout.recompute == Recompute::full ||
                            is_selected(node, job.framework.selective, gemms);
  }
}

// A node saves its input for backward. It need not, if the node that produces it is recomputed.
void add_recomputation(Unit& unit, const TrainingJob& job) {
  OperationGraph repeated;
  bool input_is_rebuilt = false;
  for (Node& node : unit.forward) {
    const double saved = node.kept.activation_bytes;
    if (node.marks.recomputed) {
      Node& again = repeated.emplace_back(node);
      again.name += " again";
      again.kept = {};
      again.marks.recomputed = false;
    }
    if (input_is_rebuilt) {
      node.kept.activation_bytes = 0;
      repeated.back().kept.activation_bytes += saved;
    }
    if (node.category() != Category::quantize) input_is_rebuilt = node.marks.recomputed;
  }
  if (job.framework.recompute_stops_early && job.layout.recompute == Recompute::full)
    drop_last_gemm(repeated);
  unit.backward.insert(unit.backward.begin(), repeated.begin(), repeated.end());
}

}  // namespace warpline
