#include "validation/harness/spot_checks.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include <fmt/core.h>

#include "validation/harness/timing.hpp"

namespace warpline {
namespace {

/// Well above the error from BF16's rounding and from Hopper's reduced-precision FP8 accumulators,
/// and far below the error of a wrong result.
constexpr double kTolerance = 0.03;

double dot(std::span<const float> left, std::span<const float> right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

/// The first, the last and some between.
Counts spread_over(Count size) { return {0, size / 3, size / 2, size - 1}; }

/// The k elements that one row or column of C takes from an operand. `line` counts over all
/// batches, each of which has `lines`.
std::vector<float> along_k(const ReadElements& operand, Count line, Count lines, Count k,
                           bool is_stored_along_k) {
  if (is_stored_along_k) return operand(line * k, k);
  std::vector<float> elements;
  elements.reserve(as_size(k));
  for (Count i = 0; i < k; ++i)
    elements.push_back(operand((line / lines * k + i) * lines + line % lines, 1).front());
  return elements;
}

double activated(double sum, GemmEpilogue epilogue) {
  using enum GemmEpilogue;
  if (epilogue == relu || epilogue == bias_relu) return std::max(sum, 0.0);
  if (epilogue == gelu || epilogue == bias_gelu)
    return sum * std::erfc(-sum / std::numbers::sqrt2) / 2;
  return sum;
}

/// One query, with the keys and values that its mask leaves and the softmax's weight for each.
class QueryRow {
 public:
  QueryRow(const AttentionShape& shape, Count row, const ReadElements& queries,
           const ReadElements& keys, const ReadElements& values)
      : key_size_(as_size(shape.head_dim)), value_size_(as_size(shape.v_head_dim)) {
    const Band band = shape.band();
    const Count first = std::max<Count>(row % shape.q_len + band.first, 0);
    const Count seen = std::min(row % shape.q_len + band.last + 1, shape.kv_len) - first;
    const Count start = row / shape.q_len / shape.group() * shape.kv_len + first;
    keys_ = keys(start * shape.head_dim, seen * shape.head_dim);
    values_ = values(start * shape.v_head_dim, seen * shape.v_head_dim);
    const std::vector<float> query = queries(row * shape.head_dim, shape.head_dim);
    for (std::size_t token = 0; token < as_size(seen); ++token)
      weights_.push_back(
          std::exp(scale() * dot(query, std::span(keys_).subspan(token * key_size_))));
    const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    for (double& weight : weights_) weight /= total;
  }

  [[nodiscard]] std::vector<float> result() const { return mixed(weights_, values_, value_size_); }

  /// dQ = scale x dS K, where dS = P (dO V^T - dO . O).
  [[nodiscard]] std::vector<float> gradient(const std::vector<float>& of_result) const {
    const double mean = dot(of_result, result());
    std::vector<double> of_scores = weights_;
    for (std::size_t token = 0; token < of_scores.size(); ++token) {
      of_scores[token] *=
          scale() * (dot(of_result, std::span(values_).subspan(token * value_size_)) - mean);
    }
    return mixed(of_scores, keys_, key_size_);
  }

 private:
  [[nodiscard]] double scale() const { return 1 / std::sqrt(static_cast<double>(key_size_)); }

  static std::vector<float> mixed(const std::vector<double>& weights,
                                  const std::vector<float>& rows, std::size_t size) {
    std::vector<float> sum(size);
    for (std::size_t i = 0; i < rows.size(); ++i)
      sum[i % size] += static_cast<float>(weights[i / size]) * rows[i];
    return sum;
  }

  std::size_t key_size_;
  std::size_t value_size_;
  std::vector<float> keys_;
  std::vector<float> values_;
  std::vector<double> weights_;
};

}  // namespace

void require_close(std::span<const float> found, std::span<const float> expected,
                   double tolerance) {
  double error = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) error += square(found[i] - expected[i]);
  const double signal = dot(expected, expected);
  if (error <= square(tolerance) * signal) return;
  throw MeasureError(fmt::format("its result is wrong: it is {:.3g}% off the host's",
                                 kPercent * std::sqrt(error / signal)));
}

void check_gemm(const Gemm& gemm, const ReadElements& input, const ReadElements& weights,
                const ReadElements& result, const ReadElements& bias) {
  std::vector<float> found;
  std::vector<float> expected;
  std::map<Count, std::vector<float>> columns;  // cached, as strided reads are slow
  for (const Count row : spread_over(gemm.batch * gemm.m)) {
    const std::vector<float> left =
        along_k(input, row, gemm.m, gemm.k, gemm.layout != GemmLayout::tn);
    for (const Count column : spread_over(gemm.n)) {
      const Count line = row / gemm.m * gemm.n + column;
      if (!columns.contains(line))
        columns[line] = along_k(weights, line, gemm.n, gemm.k, gemm.layout == GemmLayout::nt);
      const double sum =
          dot(left, columns[line]) + (adds_bias(gemm.epilogue) ? bias(column, 1).front() : 0);
      expected.push_back(static_cast<float>(activated(sum, gemm.epilogue)));
      found.push_back(result(row * gemm.n + column, 1).front());
    }
  }
  require_close(found, expected, kTolerance);
}

void check_attention(const AttentionShape& shape, const ReadElements& queries,
                     const ReadElements& keys, const ReadElements& values,
                     const ReadElements& result) {
  for (const Count row : spread_over(shape.batch * shape.heads * shape.q_len)) {
    require_close(result(row * shape.v_head_dim, shape.v_head_dim),
                  QueryRow(shape, row, queries, keys, values).result(), kTolerance);
  }
}

// The rows are judged together, since a query that sees one key has no gradient.
void check_query_gradient(const AttentionShape& shape, const ReadElements& queries,
                          const ReadElements& keys, const ReadElements& values,
                          const ReadElements& result_gradient, const ReadElements& query_gradient) {
  std::vector<float> found;
  std::vector<float> expected;
  for (const Count row : spread_over(shape.batch * shape.heads * shape.q_len)) {
    std::ranges::copy(query_gradient(row * shape.head_dim, shape.head_dim),
                      std::back_inserter(found));
    std::ranges::copy(QueryRow(shape, row, queries, keys, values)
                          .gradient(result_gradient(row * shape.v_head_dim, shape.v_head_dim)),
                      std::back_inserter(expected));
  }
  require_close(found, expected, kTolerance);
}

float collective_result(CollectiveKind kind, Count gpus) {
  const bool sums = kind == CollectiveKind::all_reduce || kind == CollectiveKind::reduce_scatter;
  const Count sum = gpus * (gpus + 1) / 2;
  return static_cast<float>(sums ? sum : gpus);
}

}  // namespace warpline
