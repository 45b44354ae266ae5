// Attention by cuDNN, with the first engine of its heuristic that builds.
#include <cmath>

#include "validation/cupti/attention_graph.hpp"
#include "validation/cupti/workloads.hpp"

namespace warpline {
namespace {

std::vector<Descriptor> engine_configs(const AttentionGraph& graph) {
  constexpr Count kMostConfigs = 16;
  const cudnnBackendHeurMode_t mode = CUDNN_HEUR_MODE_A;
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph.graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode)
      .finalize();
  std::vector<Descriptor> configs;
  std::vector<cudnnBackendDescriptor_t> places;
  places.reserve(kMostConfigs);
  for (Count i = 0; i < kMostConfigs; ++i)
    places.push_back(configs.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
  std::int64_t found = 0;
  check_cudnn(cudnnBackendGetAttribute(heuristic.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                       CUDNN_TYPE_BACKEND_DESCRIPTOR, kMostConfigs, &found,
                                       static_cast<void*>(places.data())),
              "asking cuDNN's heuristic");
  configs.erase(configs.begin() + std::min(found, kMostConfigs), configs.end());
  return configs;
}

class AttentionWorkload final : public Workload {
 public:
  AttentionWorkload(const Attention& attention, const Streams& streams)
      : shape_(attention),
        streams_(streams),
        scale_(static_cast<float>(1 / std::sqrt(real(shape_.head_dim)))),
        graph_(shape_, handle_.get()),
        configs_(engine_configs(graph_)),
        plan_(first_plan()),
        workspace_(device_bytes(workspace_bytes())) {}

  void add_copy() override {
    const device::Element type = element_of(shape_.type);
    const Count queries = shape_.batch * shape_.heads * shape_.q_len;
    const Count keys = shape_.batch * shape_.kv_heads * shape_.kv_len;
    Operands copy{{DeviceTensor::random(type, queries * shape_.head_dim),
                   DeviceTensor::random(type, keys * shape_.head_dim),
                   DeviceTensor::random(type, keys * shape_.v_head_dim),
                   DeviceTensor(type, queries * shape_.v_head_dim)}};
    const auto& [query, key, value, result] = copy.tensors;
    const std::array<void*, 5> pointers{query.data(), key.data(), value.data(), result.data(),
                                        &scale_};
    void* workspace = workspace_.data();
    copy.pack
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, AttentionGraph::kIds.data(),
             std::ssize(pointers))
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
             static_cast<const void*>(pointers.data()), std::ssize(pointers))
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
             static_cast<const void*>(&workspace))
        .finalize();
    copies_.push_back(std::move(copy));
  }

  void launch(Count copy, int stream) override {
    check_cudnn(cudnnSetStream(handle_.get(), streams_.at(as_size(stream))), "cudnnSetStream");
    check_cudnn(cudnnBackendExecute(handle_.get(), plan_.get(), copies_[as_size(copy)].pack.get()),
                "cudnnBackendExecute");
  }

  void check() override {
    const auto& [query, key, value, result] = copies_.front().tensors;
    check_attention(shape_, query.reader(), key.reader(), value.reader(), result.reader());
  }

 private:
  struct Operands {
    std::array<DeviceTensor, 4> tensors;
    Descriptor pack{CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR};
  };

  [[nodiscard]] Descriptor first_plan() const {
    cudnnHandle_t handle = handle_.get();
    for (const Descriptor& config : configs_) {
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE,
               static_cast<const void*>(&handle))
          .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
      if (cudnnBackendFinalize(plan.get()) == CUDNN_STATUS_SUCCESS) return plan;
    }
    throw Unsupported("cuDNN has no engine for it");
  }

  [[nodiscard]] Count workspace_bytes() const {
    std::int64_t bytes = 0;
    std::int64_t found = 0;
    check_cudnn(cudnnBackendGetAttribute(plan_.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                         CUDNN_TYPE_INT64, 1, &found, &bytes),
                "asking for cuDNN's workspace");
    return bytes;
  }

  AttentionShape shape_;
  Streams streams_;
  float scale_;
  CudnnHandle handle_ = new_cudnn_handle();
  AttentionGraph graph_;
  std::vector<Descriptor> configs_;
  Descriptor plan_;
  DeviceTensor workspace_;
  std::vector<Operands> copies_;
};

}  // namespace

std::unique_ptr<Workload> attention_workload(const Attention& attention, const Streams& streams) {
  return std::make_unique<AttentionWorkload>(attention, streams);
}

std::string cudnn_version() {
  return "cuDNN " + dotted_version(static_cast<Count>(cudnnGetVersion()));
}

}  // namespace warpline
