// The GEMM that leaves room on each SM, as the recipe `roomy` describes it.
#include <fmt/core.h>

#include "validation/cupti/gpu.hpp"
#include "validation/cupti/kernels.hpp"
#include "validation/cupti/workloads.hpp"

namespace warpline {
namespace {

class RoomyWorkload final : public Workload {
 public:
  RoomyWorkload(Gemm gemm, const Card& card, const Streams& streams)
      : gemm_(std::move(gemm)),
        type_(element_of(gemm_.dtype)),
        has_wgmma_(card.capability == kHopperCapability),
        streams_(streams) {
    const Count needed = device::roomy::smem_bytes(has_wgmma_);
    const Count most = gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    if (needed > most) {
      throw Unsupported(fmt::format("roomy needs {} bytes of shared memory, and a CTA may have {}",
                                    needed, most));
    }
  }

  void add_copy() override {
    copies_.push_back({DeviceTensor::random(type_, gemm_.m * gemm_.k),
                       DeviceTensor::random(type_, gemm_.n * gemm_.k),
                       {device::Element::bf16, gemm_.m * gemm_.n}});
  }

  void launch(Count copy, int stream) override {
    using namespace device::roomy;
    const auto& [input, weights, result] = copies_[as_size(copy)];
    const Count row_bytes = gemm_.k * device::bits_of(type_) / 8;
    const Product product{input.data(),
                          weights.data(),
                          result.data(),
                          static_cast<unsigned>(gemm_.m / kTileRows),
                          static_cast<unsigned>(gemm_.n / kTileColumns),
                          static_cast<unsigned>(row_bytes / kLineBytes)};
    device::multiply_with_room(streams_.at(as_size(stream)), type_, product, has_wgmma_);
    check_cuda(cudaGetLastError(), "launching the roomy GEMM");
  }

  void check() override {
    const auto& [input, weights, result] = copies_.front();
    check_gemm(gemm_, input.reader(), weights.reader(), result.reader());
  }

 private:
  Gemm gemm_;
  device::Element type_;
  bool has_wgmma_;
  Streams streams_;
  std::vector<std::array<DeviceTensor, 3>> copies_;
};

}  // namespace

std::unique_ptr<Workload> roomy_workload(const Gemm& gemm, const Card& card,
                                         const Streams& streams) {
  return std::make_unique<RoomyWorkload>(gemm, card, streams);
}

}  // namespace warpline
