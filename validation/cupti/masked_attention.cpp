// Attention with a mask, or its backward pass, by cuDNN through its frontend.
#include <deque>

#include "validation/cupti/attention_graph.hpp"
#include "validation/cupti/frontend_graph.hpp"
#include "validation/cupti/workloads.hpp"

namespace warpline {
namespace {

/// One pass, with its engine chosen.
struct BuiltPass {
  BuiltPass(const AttentionShape& shape, Pass pass, const Card& card, cudnnHandle_t handle)
      : graph(shape, pass, card.capability), workspace(build(handle)) {}

  DeviceTensor build(cudnnHandle_t handle) {
    graph.lower(handle);
    return device_bytes(graph.choose_engine());
  }

  FrontendGraph graph;
  DeviceTensor workspace;
};

class MaskedAttentionWorkload final : public Workload {
 public:
  MaskedAttentionWorkload(const Attention& attention, const Card& card, const Streams& streams)
      : shape_(attention), streams_(streams), forward_(shape_, Pass::forward, card, handle_.get()) {
    if (shape_.backward()) backward_.emplace(shape_, Pass::backward, card, handle_.get());
  }

  /// The backward pass reads a real forward pass's result and statistics.
  void add_copy() override {
    using enum FrontendGraph::Role;
    const device::Element type = element_of(shape_.type);
    const Count queries = shape_.batch * shape_.heads * shape_.q_len;
    const Count keys = shape_.batch * shape_.kv_heads * shape_.kv_len;
    Operands& copy = copies_.emplace_back();
    copy.emplace(query, DeviceTensor::random(type, queries * shape_.head_dim));
    copy.emplace(key, DeviceTensor::random(type, keys * shape_.head_dim));
    copy.emplace(value, DeviceTensor::random(type, keys * shape_.v_head_dim));
    copy.emplace(result, DeviceTensor(type, queries * shape_.v_head_dim));
    if (!backward_) return;
    copy.emplace(statistics, DeviceTensor(device::Element::fp32, queries));
    run(forward_, copy, 0);
    check_cuda(cudaStreamSynchronize(streams_[0]), "the forward pass");
    copy.emplace(result_gradient, DeviceTensor::random(type, queries * shape_.v_head_dim));
    copy.emplace(query_gradient, DeviceTensor(type, queries * shape_.head_dim));
    copy.emplace(key_gradient, DeviceTensor(type, keys * shape_.head_dim));
    copy.emplace(value_gradient, DeviceTensor(type, keys * shape_.v_head_dim));
  }

  void launch(Count copy, int stream) override {
    run(backward_ ? *backward_ : forward_, copies_[as_size(copy)], stream);
  }

  void check() override {
    using enum FrontendGraph::Role;
    const auto read = [&](FrontendGraph::Role role) { return copies_.front().at(role).reader(); };
    check_attention(shape_, read(query), read(key), read(value), read(result));
    if (backward_) {
      check_query_gradient(shape_, read(query), read(key), read(value), read(result_gradient),
                           read(query_gradient));
    }
  }

 private:
  using Operands = std::map<FrontendGraph::Role, DeviceTensor>;

  void run(const BuiltPass& pass, const Operands& operands, int stream) const {
    FrontendGraph::Pointers pointers;
    for (const auto& [role, tensor] : operands) pointers[role] = tensor.data();
    check_cudnn(cudnnSetStream(handle_.get(), streams_.at(as_size(stream))), "cudnnSetStream");
    pass.graph.run(handle_.get(), std::move(pointers), pass.workspace.data());
  }

  AttentionShape shape_;
  Streams streams_;
  CudnnHandle handle_ = new_cudnn_handle();
  BuiltPass forward_;
  std::optional<BuiltPass> backward_;
  std::deque<Operands> copies_;
};

}  // namespace

std::unique_ptr<Workload> masked_attention_workload(const Attention& attention, const Card& card,
                                                    const Streams& streams) {
  return std::make_unique<MaskedAttentionWorkload>(attention, card, streams);
}

}  // namespace warpline
