#include "validation/cupti/attention_graph.hpp"

#include <fmt/core.h>

namespace warpline {
namespace {

using Sizes = std::array<std::int64_t, 4>;

Descriptor tensor_of(std::int64_t id, cudnnDataType_t type, const Sizes& sizes) {
  const Sizes strides{sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
  const std::int64_t alignment = 16;
  const bool by_value = type == CUDNN_DATA_FLOAT;
  Descriptor tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  tensor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes.data(), std::ssize(sizes))
      .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides.data(), std::ssize(strides))
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, &id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, &alignment)
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, &by_value)
      .finalize();
  return tensor;
}

}  // namespace

void check_cudnn(cudnnStatus_t status, std::string_view call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const std::string message = fmt::format("{} failed: {}", call, cudnnGetErrorString(status));
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) throw Unsupported(message);
  throw MeasureError(message);
}

CudnnHandle new_cudnn_handle() {
  cudnnHandle_t handle = nullptr;
  check_cudnn(cudnnCreate(&handle), "cudnnCreate");
  return CudnnHandle(handle);
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t created = nullptr;
  check_cudnn(cudnnBackendCreateDescriptor(type, &created), "cudnnBackendCreateDescriptor");
  owned_.reset(created);
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                            const void* values, Count count) {
  check_cudnn(cudnnBackendSetAttribute(get(), name, type, count, values),
              fmt::format("setting cuDNN's attribute {}", static_cast<int>(name)));
  return *this;
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const Descriptor& other) {
  cudnnBackendDescriptor_t value = other.get();
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<const void*>(&value));
}

AttentionGraph::AttentionGraph(const AttentionShape& shape, cudnnHandle_t handle) {
  const auto add = [&](cudnnBackendAttributeName_t role, cudnnDataType_t type, const Sizes& sizes) {
    tensors.push_back(tensor_of(kIds.at(tensors.size()), type, sizes));
    operation.set(role, tensors.back());
  };
  const cudnnDataType_t type = shape.type == DataType::fp16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
  add(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, type,
      {shape.batch, shape.heads, shape.q_len, shape.head_dim});
  add(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, type,
      {shape.batch, shape.kv_heads, shape.kv_len, shape.head_dim});
  add(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, type,
      {shape.batch, shape.kv_heads, shape.kv_len, shape.v_head_dim});
  add(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, type,
      {shape.batch, shape.heads, shape.q_len, shape.v_head_dim});
  add(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, CUDNN_DATA_FLOAT, {1, 1, 1, 1});
  operation.finalize();
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
  if (handle != nullptr)
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE,
              static_cast<const void*>(&handle));
  graph.finalize();
}

}  // namespace warpline
