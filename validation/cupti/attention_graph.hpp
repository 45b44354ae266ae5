// Forward attention as a graph of cuDNN's backend API. Building the graph needs no GPU.
#pragma once

#include <cudnn.h>

#include "validation/cupti/cuda.hpp"

namespace warpline {

/// Throws Unsupported or MeasureError.
void check_cudnn(cudnnStatus_t status, std::string_view call);

using CudnnHandle = Owned<cudnnHandle_t, cudnnDestroy>;
CudnnHandle new_cudnn_handle();

class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const void* values, Count count = 1);
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& other);
  void finalize() const { check_cudnn(cudnnBackendFinalize(get()), "cudnnBackendFinalize"); }
  [[nodiscard]] cudnnBackendDescriptor_t get() const { return owned_.get(); }

 private:
  Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor> owned_;
};

struct AttentionGraph {
  /// Tensor ids of Q, K, V, O and the score scale, which is a float on the host.
  static constexpr std::array<std::int64_t, 5> kIds{1, 2, 3, 4, 5};

  /// Each tensor is [batch, heads, tokens, size]. The handle may be null.
  AttentionGraph(const AttentionShape& shape, cudnnHandle_t handle);

  std::vector<Descriptor> tensors;
  Descriptor operation{CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR};
  Descriptor graph{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
};

}  // namespace warpline
