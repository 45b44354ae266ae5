#include "workloads/plan/sharding.hpp"

#include <utility>

namespace warpline {
namespace {

/// The type that a fused norm casts to. The layer's first GEMM decides it for all of the norms.
DataType first_input_type(const OperationGraph& graph) {
  for (const Node& node : graph) {
    const auto* gemm = std::get_if<Gemm>(&node.item.problem);
    if (gemm != nullptr) return format_of(gemm->dtype).quantized() ? gemm->dtype : DataType::bf16;
  }
  return DataType::bf16;
}

}  // namespace

void add_tensor_collectives(Plan& plan, Count tp) {
  if (tp == 1) return;
  for (Segment& segment : plan.segments) {
    const DataType input_type = first_input_type(segment.graph);
    bool absorbs_next = false;
    rewrite(segment.graph, [&](Node& original, OperationGraph& out) {
      if (std::exchange(absorbs_next, false)) return;
      const Node& node = out.emplace_back(std::move(original));
      const auto [name, kind, bytes, norm_width] = node.partial;
      if (bytes == 0) return;
      const bool reduces = kind == CollectiveKind::all_reduce;
      absorbs_next = norm_width > 0;
      out.push_back(
          {.name = std::string(name) + (reduces ? " all-reduce" : ""),
           .item = {Collective{.kind = kind,
                               .gpus = tp,
                               .bytes = bytes,
                               .norm_width = norm_width,
                               .norm_dtype = norm_width > 0 ? input_type : DataType::bf16}},
           .after = {out.size() - 1},
           .part = reduces ? StepPart::all_reduce : node.part,
           .gpu_share = node.gpu_share,
           .work_for = node.work_for});
    });
  }
}

}  // namespace warpline
