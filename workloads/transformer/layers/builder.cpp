#include "workloads/transformer/layers/builder.hpp"

#include <fmt/core.h>

namespace warpline {

Node& LayerBuilder::add(std::string name, Case item) {
  Node& node = segment.graph.emplace_back();
  node.name = std::move(name);
  node.item = std::move(item);
  node.after = std::exchange(inputs, {last()});
  node.stream = stream;
  node.part = part;
  node.gpu_share = batch.busy_replicas;
  node.in_mixture = in_mixture;
  node.work_for = work_for;
  if (role != Role::first_gemm) node.marks.role = role;
  return node;
}

Node& LayerBuilder::elementwise(std::string name, ElementwiseKind kind, Count rows, Count columns,
                                Count topk) {
  return add(std::move(name), {Elementwise{kind, rows, columns, topk, Pass::forward, true}});
}

/// With fused norms, a norm or an activation writes its result in the next GEMM's type. So does the
/// last kernel of the layer before, for a layer's first node.
bool LayerBuilder::input_is_cast_already() const {
  if (!fuses_norms()) return false;
  return inputs.empty() ||
         std::holds_alternative<Elementwise>(segment.graph[inputs.front()].item.problem);
}

Node& LayerBuilder::linear(std::string name, const MatrixType& type, Count m, Count n, Count k,
                           Count groups, Count heads) {
  Gemm gemm{m, n, k, type.inputs(), !input_is_cast_already(), heads, groups};
  gemm.packed_scales = true;
  gemm.weight_dtype = type.weight_dtype;
  gemm.weight_group = type.weight_group;
  gemm.zero_points = type.zero_points;
  // A library that is named for the quantised layers may have no kernel for the 16-bit ones.
  // Transformer Engine calls cuBLAS for every type.
  const std::string& named = job.libraries.gemm_impl;
  const bool applies =
      !named.empty() && part != StepPart::head && type.stored() == segment.types.dtype &&
      (!segment.kind.unquantized || type.stored() == linear_type(model, job.precision));
  Node& node = add(std::move(name), {gemm, "", applies ? named : batch.training ? "cublas" : ""});
  if (role == Role::first_gemm) node.marks.role = std::exchange(role, Role::other);
  node.kept.parameters = real(groups * heads) * real(n) * real(k);
  node.kept.weight_bytes = at_place(node.name, [&] { return GemmShape(gemm).weight_bytes(); });
  return node;
}

MatrixType LayerBuilder::type_of(Matrix matrix) const {
  const Precision& asked = job.precision;
  if (segment.kind.unquantized) return wide();
  if (asked.weight_dtype) {
    MatrixType type = matrix_type(*asked.weight_dtype, segment.types.wide);
    type.dtype = asked.dtype.value_or(segment.types.wide);
    if (type.dtype != asked.weight_dtype) type.weight_dtype = asked.weight_dtype;
    return type;
  }
  if (asked.dtype) return matrix_type(*asked.dtype, segment.types.wide);
  const MatrixType& own = spec.type_of(matrix);
  MatrixType type = own.is_given() ? own
                                   : matrix_type(model.type_of(part_of(matrix), segment.kind),
                                                 segment.types.wide);
  // Training keeps its weights in the type that it multiplies in.
  return batch.training ? MatrixType{type.inputs()} : type;
}

Count LayerBuilder::divided(Count size, std::string_view key, Count ways,
                            std::string_view by) const {
  if (size % ways == 0) return size / ways;
  throw InputError(fmt::format("{} '{}' does not divide {}'s {}, {}", by, ways, model.name,
                               model.name_of_key(key), size),
                   std::string(trim(split(by, '/').front())));
}

std::string LayerBuilder::split_scales(const MatrixType& type, Count share, Count ways,
                                       std::string_view key) const {
  const Count block =
      is_integer(type.stored()) ? type.weight_group : format_of(type.stored()).scale_block;
  if (batch.training || ways == 1 || block == 0 || share % block == 0) return "";
  return fmt::format(
      "{}'s {}, {}, over {} GPUs is {}, which is no multiple of the {} weights that share a scale "
      "in {}",
      model.name, model.name_of_key(key), share * ways, ways, share, block, name(type.stored()));
}

}  // namespace warpline
