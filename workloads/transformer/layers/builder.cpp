#include "workloads/transformer/layers/builder.hpp"

#include <fmt/core.h>

namespace warpline {

Node& LayerBuilder::add(std::string name, Case item) {
  Node& node = segment.graph.emplace_back();
  node.name = std::move(name);
  node.item = std::move(item);
  node.after = std::exchange(inputs, {segment.graph.size() - 1});
  node.stream = stream;
  node.part = part;
  node.gpu_share = batch.busy_replicas;
  return node;
}

Node& LayerBuilder::elementwise(std::string name, ElementwiseKind kind, Count rows, Count columns,
                                Count topk) {
  return add(std::move(name), {Elementwise{kind, rows, columns, topk, Pass::forward, true}});
}

Node& LayerBuilder::linear(std::string name, DataType type, Count m, Count n, Count k, Count groups,
                           Count heads) {
  Gemm gemm{m, n, k, type, true, heads, groups};
  gemm.packed_scales = true;
  // A library that is named for the quantised layers may have no kernel for the 16-bit ones.
  // Transformer Engine calls cuBLAS for every type.
  const std::string& named = job.libraries.gemm_impl;
  const bool applies = !named.empty() && part != StepPart::head && type == segment.types.dtype &&
                       (!segment.kind.unquantized || type == linear_type(model, job.precision));
  Node& node = add(std::move(name), {gemm, "", applies ? named : batch.training ? "cublas" : ""});
  node.kept.parameters = real(groups * heads) * real(n) * real(k);
  node.kept.weight_bytes = at_place(node.name, [&] { return GemmShape(gemm).weight_bytes(); });
  return node;
}

void LayerBuilder::add_residual(std::string name, std::string_view all_reduce) {
  segment.graph.back().partial = {all_reduce, CollectiveKind::all_reduce,
                                  tokens * model.hidden * static_cast<Count>(kHalfBytes)};
  part = StepPart::attention;
  elementwise(std::move(name), ElementwiseKind::residual, tokens, model.hidden);
}

DataType LayerBuilder::type_of(Part weights) const {
  if (segment.kind.unquantized) return segment.types.wide;
  return job.precision.dtype.value_or(model.type_of(weights, segment.kind));
}

Count LayerBuilder::divided(Count size, std::string_view key, Count ways,
                            std::string_view by) const {
  if (size % ways == 0) return size / ways;
  throw InputError(
      fmt::format("{} '{}' does not divide {}'s {}, {}", by, ways, model.name, key, size),
      std::string(split(by, '/').front()));
}

}  // namespace warpline
