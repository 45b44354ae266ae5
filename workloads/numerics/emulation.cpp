#include "workloads/numerics/emulation.hpp"

#include <bit>
#include <cmath>

#include <Eigen/Core>

#include "base/interrupt.hpp"
#include "base/random.hpp"
#include "workloads/numerics/minifloat.hpp"

namespace warpline {
namespace {

constexpr Count kHadamardSize = 16;
constexpr Count kWidestBlock = 128;

using Matrix = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row = Eigen::Array<float, 1, Eigen::Dynamic>;
using Hadamard = Eigen::Matrix<float, kHadamardSize, kHadamardSize>;

Eigen::Map<const Matrix> view(const Tensor& tensor) {
  return {tensor.values.data(), tensor.rows, tensor.columns};
}

/// Sylvester's matrix after one fixed vector of random signs, scaled to be orthogonal.
Hadamard signed_hadamard() {
  const std::uint64_t signs = Random(0).next();
  return Hadamard::NullaryExpr([&](Count row, Count column) {
    const auto flips = as_size(std::popcount(as_size(row & column))) + (signs >> as_size(column));
    return flips % 2 == 0 ? 0.25F : -0.25F;
  });
}

void transform(std::span<float> values) {
  static const Hadamard hadamard = signed_hadamard();
  Eigen::Map<Eigen::Matrix<float, kHadamardSize, Eigen::Dynamic>> groups(
      values.data(), kHadamardSize, std::ssize(values) / kHadamardSize);
  for (auto group : groups.colwise()) group = hadamard.lazyProduct(group).eval();
}

/// A power of two that brings the largest magnitude near 1, so that squares stay within a float.
float leveller(float largest) {
  return largest > 0 ? std::ldexp(1.0F, -std::clamp(std::ilogb(largest), -126, 126)) : 1;
}

/// Adds a row of the tensor to one of the sample's, with a random sign: a count sketch (Charikar,
/// Chen and Farach-Colton, 2002), which keeps sums of squares wherever the energy lies.
void fold(Tensor& sample, const Eigen::Ref<const Row>& values, Count row, Count rows) {
  const bool negated = row >= sample.rows && mix_bits(as_size(row)) % 2 == 1;
  const float weight = (negated ? -1.0F : 1.0F) / static_cast<float>(ceil_div(rows, sample.rows));
  Eigen::Map<Row>(&sample.values[as_size(row % sample.rows * sample.columns)], values.size()) +=
      weight * values;
}

/// Works through the tensor in bands of the rows that share scales.
class Emulator {
 public:
  Emulator(const Tensor& tensor, const Quantizer& quantizer, Count seed)
      : tensor_(tensor),
        quantizer_(quantizer),
        format_(format_of(quantizer.type)),
        element_(is_fp4(quantizer.type)             ? kE2M1
                 : format_.quantized()              ? kE4M3
                 : quantizer.type == DataType::fp16 ? kFp16
                                                    : kBf16),
        width_(round_up(tensor.columns, kWidestBlock)),
        block_(or_else(format_.scale_block, width_)),
        height_(quantizer.square_blocks ? or_else(format_.scale_block, 1) : 1),
        random_(seed),
        scales_(width_),
        uniform_(width_),
        scaled_(width_),
        decoded_(width_) {}

  Emulated run(Count sample_rows) {
    if (!quantizer_.hadamard) largest_ = view(tensor_).abs().maxCoeff();
    for (Count first = 0; quantizer_.hadamard && first < tensor_.rows; first += height_)
      largest_ = std::max(largest_, load(first).abs().maxCoeff());
    if (!std::isfinite(largest_)) throw InputError("the Hadamard transform overflows FP32");
    const float level = leveller(largest_);
    Emulated result{Tensor(std::min(sample_rows, tensor_.rows), width_)};
    for (Count first = 0; first < tensor_.rows; first += height_) {
      find_scales(load(first));
      for (Count row = 0; row < band_.rows(); ++row) {
        round(band_.row(row));
        measure(band_.row(row), level, result.distortion);
        fold(result.sample, decoded_, first + row, tensor_.rows);
      }
    }
    result.underflow = real(vanished_) / real(std::max<Count>(present_, 1));
    result.saturation = real(saturated_) / real(std::max<Count>(present_, 1));
    return result;
  }

 private:
  using Values = Eigen::Ref<const Row>;

  const Matrix& load(Count first) {
    InterruptCheck::poll();
    band_.resize(std::min(height_, tensor_.rows - first), width_);
    band_.leftCols(tensor_.columns) = view(tensor_).middleRows(first, band_.rows());
    band_.rightCols(width_ - tensor_.columns).setZero();
    if (quantizer_.hadamard) transform({band_.data(), as_size(band_.size())});
    return band_;
  }

  /// What a block's elements are divided by. NVFP4 has two levels: the tensor's FP32 scale puts the
  /// largest block's E4M3 scale at the top of its range.
  [[nodiscard]] float scale_for(float block_largest) const {
    if (!format_.quantized()) return 1;
    if (format_.scale_block == 0) return largest_ / element_.largest;
    const float exact = block_largest / element_.largest;
    if (!format_.microscaled) return exact;
    if (quantizer_.type != DataType::nvfp4) return ue8m0_up(exact);
    const float tensor_scale = largest_ / (kE4M3.largest * element_.largest);
    return tensor_scale > 0 ? kE4M3.nearest(exact / tensor_scale) * tensor_scale : 0;
  }

  void find_scales(const Matrix& band) {
    scaled_ = band.row(0).abs();
    for (Count row = 1; row < band.rows(); ++row) scaled_ = scaled_.max(band.row(row).abs());
    for (Count first = 0; first < width_; first += block_)
      scales_.segment(first, block_)
          .setConstant(scale_for(scaled_.segment(first, block_).maxCoeff()));
  }

  /// A block whose scale is zero decodes as zeros.
  void round(const Values& row) {
    const Minifloat element = element_;
    scaled_ = row / scales_.max(std::numeric_limits<float>::denorm_min());
    if (quantizer_.stochastic) {
      draw_uniforms();
      for (Count i = 0; i < width_; ++i) decoded_[i] = element.stochastic(scaled_[i], uniform_[i]);
    } else {
      for (Count i = 0; i < width_; ++i) decoded_[i] = element.nearest(scaled_[i]);
    }
    decoded_ *= scales_;
  }

  /// Draws 16-bit uniform samples, each centred in its interval.
  void draw_uniforms() {
    for (Count i = 0; i < width_;) {
      std::uint64_t bits = random_.next();
      for (int part = 0; part < 4; ++part, bits >>= 16U)
        uniform_[i++] = static_cast<float>(static_cast<int>(bits & 0xFFFFU));
    }
    uniform_ = (uniform_ + 0.5F) * 0x1p-16F;
  }

  void measure(const Values& row, float level, Distortion& distortion) {
    distortion.signal += (row * level).square().sum();
    distortion.noise += ((decoded_ - row) * level).square().sum();
    distortion.overlap += (row * level * ((decoded_ - row) * level)).sum();
    // The division's own rounding can put a block's largest element one bit over.
    const float limit = element_.largest * (1 + 2 * std::numeric_limits<float>::epsilon());
    int present = 0;
    int alive = 0;
    int saturated = 0;
    for (Count i = 0; i < width_; ++i) {
      const int is_alive = decoded_[i] != 0 ? 1 : 0;
      present += row[i] != 0 ? 1 : 0;
      alive += is_alive;
      saturated += std::abs(scaled_[i]) > limit ? is_alive : 0;
    }
    present_ += present;
    vanished_ += present - alive;
    saturated_ += saturated;
  }

  const Tensor& tensor_;
  const Quantizer& quantizer_;
  const Format& format_;
  Minifloat element_;
  Count width_;
  Count block_;
  Count height_;
  Random random_;
  float largest_ = 0;
  Matrix band_;
  // Each Row has one value per column.
  Row scales_;
  Row uniform_;
  Row scaled_;
  Row decoded_;
  Count present_ = 0;
  Count vanished_ = 0;
  Count saturated_ = 0;
};

}  // namespace

double Distortion::snr_db() const { return 10 * std::log10(signal / noise); }

Emulated emulate(const Tensor& tensor, const Quantizer& quantizer, Count sample_rows, Count seed) {
  return Emulator(tensor, quantizer, seed).run(sample_rows);
}

Tensor sampled(const Tensor& tensor, Count sample_rows, bool hadamard) {
  Tensor sample(std::min(sample_rows, tensor.rows), round_up(tensor.columns, kWidestBlock));
  for (Count row = 0; row < tensor.rows; ++row)
    fold(sample, view(tensor).row(row), row, tensor.rows);
  if (hadamard) transform(sample.values);
  return sample;
}

Distortion product_distortion(const Tensor& left, const Tensor& right, const Tensor& exact_left,
                              const Tensor& exact_right) {
  const float left_level = leveller(view(exact_left).abs().maxCoeff());
  const float right_level = leveller(view(exact_right).abs().maxCoeff());
  const auto product = [&](const Tensor& a, const Tensor& b) -> Eigen::ArrayXXd {
    const Eigen::MatrixXf rows = view(a) * left_level;
    const Eigen::MatrixXf columns = (view(b) * right_level).transpose();
    return (rows * columns).cast<double>();
  };
  const Eigen::ArrayXXd exact = product(exact_left, exact_right);
  const Eigen::ArrayXXd error = product(left, right) - exact;
  return {exact.square().sum(), error.square().sum(), (exact * error).sum()};
}

}  // namespace warpline
