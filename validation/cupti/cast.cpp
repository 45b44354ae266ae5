// Quantising, by the harness's own tiled kernels.
#include "validation/cupti/kernels.hpp"
#include "validation/cupti/workloads.hpp"

namespace warpline {
namespace {

using device::Element;
using device::Scaling;

/// Limits on the relative error norm. They allow for square blocks and stochastic rounding.
constexpr double kFp4Tolerance = 0.45;
constexpr double kFp8Tolerance = 0.08;

class CastWorkload final : public Workload {
 public:
  CastWorkload(const Quantize& problem, const Streams& streams)
      : problem_(problem), streams_(streams) {}

  void add_copy() override {
    Operands operands{DeviceTensor::random(Element::bf16, elements()), {output(0), output(1)}};
    device::Cast& cast = operands.cast;
    cast = {operands.input.data(),
            as_size(problem_.rows),
            as_size(problem_.columns),
            element_of(problem_.dtype),
            problem_.dtype == DataType::fp8     ? Scaling::tensor
            : problem_.dtype == DataType::nvfp4 ? Scaling::two_level
                                                : Scaling::power_of_two,
            problem_.square_blocks,
            problem_.stochastic ? static_cast<int>(problem_.rounds) : 0};
    for (std::size_t copy = 0; copy < 2; ++copy) {
      if (!wants(copy)) continue;
      const Output& out = operands.outputs.at(copy);
      cast.copies.at(copy) = {out.data.data(), reinterpret_cast<std::uint8_t*>(out.scales.data()),
                              largest_of(operands, copy).data(),
                              problem_.hadamard && (copy == 1 || !wants(1))};
    }
    if (problem_.part == QuantizePart::cast) device::find_largest(streams_[0], cast);
    check_cuda(cudaStreamSynchronize(streams_[0]), "finding the largest magnitude");
    copies_.push_back(std::move(operands));
  }

  void launch(Count copy, int stream) override {
    const device::Cast& cast = copies_[as_size(copy)].cast;
    if (problem_.part != QuantizePart::cast && problem_.has_tensor_scale())
      device::find_largest(streams_.at(as_size(stream)), cast);
    if (problem_.part != QuantizePart::amax) device::cast_tiles(streams_.at(as_size(stream)), cast);
    check_cuda(cudaGetLastError(), "launching the cast");
  }

  void check() override {
    for (std::size_t copy = 0; copy < 2; ++copy) {
      if (wants(copy)) check_last_run(copies_.front(), copy);
    }
  }

 private:
  struct Output {
    DeviceTensor data;
    DeviceTensor scales;
    DeviceTensor largest;
  };
  struct Operands {
    DeviceTensor input;
    std::array<Output, 2> outputs;
    device::Cast cast;
  };

  [[nodiscard]] Count elements() const { return problem_.rows * problem_.columns; }
  [[nodiscard]] bool wants(std::size_t copy) const {
    return problem_.orientation != (copy == 0 ? Orientation::columns : Orientation::rows);
  }

  [[nodiscard]] Output output(std::size_t copy) const {
    const Count count = wants(copy) ? elements() : 0;
    return {{element_of(problem_.dtype), count},
            device_bytes(count / device::kHalfRun),
            {Element::fp32, 1}};
  }

  /// Without the Hadamard transform, both copies share one maximum.
  [[nodiscard]] const DeviceTensor& largest_of(const Operands& operands, std::size_t copy) const {
    return operands.outputs.at(wants(0) && !problem_.hadamard ? 0 : copy).largest;
  }

  /// The last 32 elements of a copy: the end of the last row, or of the last column.
  void check_last_run(const Operands& operands, std::size_t copy) const {
    constexpr Count kRun = device::kRun;
    device::Run expected{};
    for (Count i = 0; i < kRun; ++i)
      expected.at(as_size(i)) =
          operands.input
              .reader()(elements() - 1 - (kRun - 1 - i) * (copy == 0 ? 1 : problem_.columns), 1)
              .front();
    if (operands.cast.copies.at(copy).hadamard) device::hadamard(expected);
    const float largest = largest_of(operands, copy).reader()(0, 1).front();
    if (problem_.has_tensor_scale() &&
        !(largest >= 0.999F * std::ranges::max(expected) && largest > 1))
      throw MeasureError("its result is wrong: the largest magnitude is too small");
    if (problem_.part == QuantizePart::amax) return;

    const Output& out = operands.outputs.at(copy);
    const Count depth = copy == 0 ? problem_.columns : problem_.rows;
    const Count block = or_else(format_of(problem_.dtype).scale_block, kRun);
    std::vector<float> found = out.data.reader()(elements() - kRun, kRun);
    for (Count i = 0; i < kRun; ++i) {
      const std::uint64_t at =
          device::scale_index(as_size(elements() / depth - 1), as_size((depth - kRun + i) / block),
                              as_size(depth / block));
      const std::uint32_t stored =
          out.scales.words(static_cast<Count>(at / 4), 1).front() >> (at % 4 * 8) & 0xFFU;
      found[as_size(i)] *= device::scale_from(operands.cast, stored, largest);
    }
    require_close(found, expected, is_fp4(problem_.dtype) ? kFp4Tolerance : kFp8Tolerance);
  }

  Quantize problem_;
  Streams streams_;
  std::vector<Operands> copies_;
};

}  // namespace

std::unique_ptr<Workload> cast_workload(const Quantize& cast, const Streams& streams) {
  return std::make_unique<CastWorkload>(cast, streams);
}

}  // namespace warpline
