#include "validation/cupti/cuda.hpp"

#include <fmt/core.h>

#include "validation/cupti/kernels.hpp"

namespace warpline {
namespace {

constexpr Count kWordBits = 32;

void finish(std::string_view what) {
  check_cuda(cudaGetLastError(), what);
  check_cuda(cudaStreamSynchronize(nullptr), what);
}

}  // namespace

void check_cuda(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears the error, unless it is sticky
  if (status == cudaErrorMemoryAllocation)
    throw Unsupported("its operands do not fit in the GPU's free memory");
  const std::string message = fmt::format("{} failed: {}", call, cudaGetErrorString(status));
  if (cudaDeviceSynchronize() == status) throw DeviceLost(message);
  throw MeasureError(message);
}

Stream new_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  return Stream(stream);
}

Stream new_urgent_stream() {
  int least = 0;
  int greatest = 0;
  check_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest), "asking for stream priorities");
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest),
             "cudaStreamCreate");
  return Stream(stream);
}

device::Element element_of(DataType type) {
  using enum device::Element;
  if (format_of(type).quantized()) return is_fp4(type) ? e2m1 : e4m3;
  return type == DataType::bf16 ? bf16 : type == DataType::fp16 ? fp16 : fp32;
}

DeviceTensor::DeviceTensor(device::Element type, Count elements)
    : type_(type),
      count_(as_size(ceil_div(std::max<Count>(elements, 1) * device::bits_of(type), kWordBits))) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, count_ * sizeof(std::uint32_t)), "cudaMalloc");
  words_.reset(static_cast<std::uint32_t*>(memory));
  device::fill_constant(nullptr, data(), count_, 0);
  finish("clearing a tensor");
}

DeviceTensor DeviceTensor::random(device::Element type, Count elements) {
  static std::uint32_t seed = 0;
  DeviceTensor tensor(type, elements);
  device::fill_random(nullptr, type, tensor.data(), tensor.count_, ++seed);
  finish("filling a tensor");
  return tensor;
}

DeviceTensor DeviceTensor::constant(device::Element type, Count elements, std::uint32_t bits) {
  DeviceTensor tensor(type, elements);
  std::uint32_t word = 0;
  for (unsigned shift = 0; shift < kWordBits; shift += device::bits_of(type)) word |= bits << shift;
  device::fill_constant(nullptr, tensor.data(), tensor.count_, word);
  finish("filling a tensor");
  return tensor;
}

std::vector<std::uint32_t> DeviceTensor::words(Count first, Count count) const {
  std::vector<std::uint32_t> copied(as_size(count));
  check_cuda(cudaMemcpy(copied.data(), data() + first, copied.size() * sizeof(std::uint32_t),
                        cudaMemcpyDefault),
             "cudaMemcpy");
  return copied;
}

ReadElements DeviceTensor::reader() const {
  return [this](Count first, Count count) {
    const Count in_word = kWordBits / device::bits_of(type_);
    const Count skipped = first % in_word;
    const std::vector<std::uint32_t> stored =
        words(first / in_word, ceil_div(skipped + count, in_word));
    std::vector<float> values;
    for (Count i = skipped; i < skipped + count; ++i)
      values.push_back(device::element_at(type_, stored.data(), as_size(i)));
    return values;
  };
}

DeviceTensor device_bytes(Count bytes) { return {device::Element::e4m3, bytes}; }

}  // namespace warpline
