// CUDA runtime errors as exceptions, and RAII owners for CUDA objects.
#pragma once

#include <cuda_runtime_api.h>

#include "validation/cupti/elements.hpp"
#include "validation/harness/bench.hpp"
#include "validation/harness/spot_checks.hpp"

namespace warpline {

/// Throws Unsupported if out of memory, DeviceLost on a sticky error, and otherwise MeasureError.
void check_cuda(cudaError_t status, std::string_view call);

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
/// A non-blocking stream on the current GPU.
Stream new_stream();
/// A non-blocking stream of the highest priority, whose CTAs get free SM resources first.
Stream new_urgent_stream();

/// The first GPU's two streams.
using Streams = std::array<cudaStream_t, 2>;

device::Element element_of(DataType type);

/// A buffer in the current GPU's memory. All of its functions are synchronous.
class DeviceTensor {
 public:
  /// Filled with zeros.
  DeviceTensor(device::Element type, Count elements);
  static DeviceTensor random(device::Element type, Count elements);
  /// Every element has these bits.
  static DeviceTensor constant(device::Element type, Count elements, std::uint32_t bits);

  [[nodiscard]] std::uint32_t* data() const { return words_.get(); }
  [[nodiscard]] std::uint64_t word_count() const { return count_; }
  [[nodiscard]] std::vector<std::uint32_t> words(Count first, Count count) const;
  /// The reader must not outlive the tensor.
  [[nodiscard]] ReadElements reader() const;

 private:
  device::Element type_;
  std::uint64_t count_;
  Owned<std::uint32_t*, cudaFree> words_;
};

DeviceTensor device_bytes(Count bytes);

}  // namespace warpline
