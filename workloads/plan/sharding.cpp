#include "workloads/plan/sharding.hpp"

#include <cmath>

namespace warpline {
namespace {

constexpr Count kOptimizerColumns = 1024;
constexpr double kOptimizerTensors = 3;  // master weights and two moments, in FP32

/// What a fused norm casts to. The layer's first GEMM stands for all that read a norm.
DataType first_input_type(const OperationGraph& graph) {
  for (const Node& node : graph) {
    const auto* gemm = std::get_if<Gemm>(&node.item.problem);
    if (gemm != nullptr) return format_of(gemm->dtype).quantized() ? gemm->dtype : DataType::bf16;
  }
  return DataType::bf16;
}

void add_replica_transfers(OperationGraph& graph, Count dp, Count tp) {
  double parameters = 0;
  for (const Node& node : graph) parameters += node.kept.parameters;
  for (const auto& [kind, bytes] : {std::pair(CollectiveKind::all_gather, kHalfBytes),
                                    {CollectiveKind::reduce_scatter, kFloatBytes}}) {
    graph.push_back({.name = std::string(name(kind)),
                     .item = {Collective{kind, dp, rounded(parameters * bytes), {}, tp}},
                     .stream = 1,
                     .priority = 1,
                     .part = StepPart::update});
  }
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

void add_weight_update(Plan& plan, Count dp, Count tp) {
  const double parameters = Memory(plan).parameters;
  for (std::size_t i = 0, end = plan.segments.size(); i < end && dp > 1; ++i) {
    Segment& last = plan.segments[i];
    if (std::ranges::none_of(last.graph, [](const Node& node) { return node.backward; })) continue;
    // The earlier micro-batches become a segment of their own, which keeps no more memory.
    Segment earlier = last.runs > 1 ? last : Segment();
    earlier.runs = std::exchange(last.runs, 1) - 1;
    for (Node& node : earlier.graph) node.kept = {};
    add_replica_transfers(last.graph, dp, tp);
    if (earlier.runs > 0) plan.segments.push_back(std::move(earlier));
  }
  const double own = parameters / real(dp);
  const auto rows = static_cast<Count>(std::ceil(own / kOptimizerColumns));
  // Every replica keeps 16-bit weights and FP32 gradients.
  const double bytes =
      parameters * (kHalfBytes + kFloatBytes) + own * kOptimizerTensors * kFloatBytes;
  plan.segments.emplace_back().graph.push_back(
      {.name = "optimizer",
       .item = {Elementwise{ElementwiseKind::optimizer, rows, kOptimizerColumns}},
       .part = StepPart::update,
       .kept = {.training_bytes = bytes}});
}

}  // namespace warpline
