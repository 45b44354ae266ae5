#include "validation/cupti/frontend_graph.hpp"

#include <cmath>

#include <cudnn_frontend.h>

#include "validation/harness/bench.hpp"

namespace warpline {
namespace {

namespace fe = cudnn_frontend;
using GraphTensor = std::shared_ptr<fe::graph::Tensor_attributes>;
using Role = FrontendGraph::Role;

void check_frontend(fe::error_t status) {
  if (status.is_good()) return;
  const fe::error_code_t code = status.get_code();
  if (code == fe::error_code_t::GRAPH_NOT_SUPPORTED ||
      code == fe::error_code_t::HEURISTIC_QUERY_FAILED ||
      code == fe::error_code_t::GRAPH_EXECUTION_PLAN_CREATION_FAILED)
    throw Unsupported("cuDNN has no engine for it: " + status.get_message());
  throw MeasureError("cuDNN's frontend failed: " + status.get_message());
}

void describe(fe::graph::Tensor_attributes& tensor, Role role, const AttentionShape& shape) {
  using enum FrontendGraph::Role;
  const bool is_key = role == key || role == key_gradient;
  const bool is_value = role == value || role == value_gradient;
  const Count heads = is_key || is_value ? shape.kv_heads : shape.heads;
  const Count tokens = is_key || is_value ? shape.kv_len : shape.q_len;
  Count size =
      is_key || role == query || role == query_gradient ? shape.head_dim : shape.v_head_dim;
  if (role == statistics) {
    size = 1;
    tensor.set_data_type(fe::DataType_t::FLOAT);
  }
  tensor.set_uid(role)
      .set_dim({shape.batch, heads, tokens, size})
      .set_stride({heads * tokens * size, tokens * size, size, 1});
}

/// The queries are the sequence's last tokens, so the diagonal ends at the last key.
template <class Attributes>
Attributes masked(const AttentionShape& shape) {
  Attributes attributes;
  attributes.set_attn_scale(static_cast<float>(1 / std::sqrt(real(shape.head_dim))));
  if (!shape.causal && shape.window == 0) return attributes;
  attributes.set_diagonal_alignment(shape.q_len == shape.kv_len
                                        ? fe::DiagonalAlignment_t::TOP_LEFT
                                        : fe::DiagonalAlignment_t::BOTTOM_RIGHT);
  const bool looks_ahead = !shape.causal && shape.q_len > 1;
  attributes.set_diagonal_band_right_bound(looks_ahead ? static_cast<int>(shape.window) - 1 : 0);
  if (shape.window > 0) attributes.set_diagonal_band_left_bound(static_cast<int>(shape.window));
  return attributes;
}

}  // namespace

struct FrontendGraph::State {
  fe::graph::Graph graph;
};

FrontendGraph::FrontendGraph(const AttentionShape& shape, Pass pass, Count capability)
    : state_(std::make_unique<State>()) {
  fe::graph::Graph& graph = state_->graph;
  graph
      .set_io_data_type(shape.type == DataType::fp16 ? fe::DataType_t::HALF
                                                     : fe::DataType_t::BFLOAT16)
      .set_intermediate_data_type(fe::DataType_t::FLOAT)
      .set_compute_data_type(fe::DataType_t::FLOAT)
      .set_sm_version(static_cast<std::int32_t>(capability));
  const auto input = [&](Role role) {
    fe::graph::Tensor_attributes tensor;
    describe(tensor, role, shape);
    return graph.tensor(tensor);
  };
  const auto output = [&](const GraphTensor& tensor, Role role) {
    describe(tensor->set_output(true), role, shape);
  };
  if (pass == Pass::forward) {
    const auto [sums, logarithms] =
        graph.sdpa(input(query), input(key), input(value),
                   masked<fe::graph::SDPA_attributes>(shape).set_generate_stats(shape.backward()));
    output(sums, result);
    if (shape.backward()) output(logarithms, statistics);
  } else {
    const auto [of_query, of_key, of_value] = graph.sdpa_backward(
        input(query), input(key), input(value), input(result), input(result_gradient),
        input(statistics), masked<fe::graph::SDPA_backward_attributes>(shape));
    output(of_query, query_gradient);
    output(of_key, key_gradient);
    output(of_value, value_gradient);
  }
  check_frontend(graph.validate());
}

FrontendGraph::~FrontendGraph() = default;

void FrontendGraph::lower(cudnnHandle_t handle) {
  check_frontend(state_->graph.build_operation_graph(handle));
}

Count FrontendGraph::choose_engine() {
  fe::graph::Graph& graph = state_->graph;
  check_frontend(graph.create_execution_plans({fe::HeurMode_t::A}));
  check_frontend(graph.check_support());
  check_frontend(graph.build_plans());
  std::int64_t bytes = 0;
  check_frontend(graph.get_workspace_size(bytes));
  return bytes;
}

void FrontendGraph::run(cudnnHandle_t handle, Pointers pointers, void* workspace) const {
  check_frontend(state_->graph.execute(handle, pointers, workspace));
}

}  // namespace warpline
