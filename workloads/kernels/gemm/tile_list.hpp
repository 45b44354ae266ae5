// A library's candidate tiles for one GEMM, laid out so that a search can score them with SIMD.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "base/wide_vectors.hpp"
#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

/// ceil_div() for whole numbers in floating point, which is exact below 2^53.
inline double pieces(double length, double piece) { return std::ceil(length / piece); }

/// A mapping's sizes, and the rows of tiles that it cuts the problem into.
struct Tile {
  double m = 0;
  double n = 0;
  double k = 0;
  double cluster_m = 0;
  double cluster_n = 0;
  double rows = 0;
};

class TileList {
 public:
  explicit TileList(std::vector<GemmMapping> mappings);

  [[nodiscard]] std::span<const GemmMapping> mappings() const { return mappings_; }
  /// The length of a list of scores: the number of mappings, rounded up to whole SIMD vectors.
  [[nodiscard]] std::size_t padded_size() const { return m_.size() / kVectorWidth * kVectorWidth; }
  [[nodiscard]] double largest_area() const { return largest_area_; }
  [[nodiscard]] double least_depth() const { return least_depth_; }

  /// Writes `formula` of each Tile to `scores`, which has room for padded_size(). The formula
  /// should be branch-free, so that the loop vectorises. If its kWholeClusters is set, rows are
  /// rounded up to whole clusters.
  template <class Formula>
  void score(const GemmShape& shape, const Formula& formula, double* scores) const {
    with_wide_vectors([&] { score_each(shape, formula, scores); });
  }

 private:
  static constexpr std::size_t kVectorWidth = 4;

  /// The formula is passed by value, so that the compiler knows that stores to `scores` cannot
  /// change it.
  template <class Formula>
  void score_each(const GemmShape& shape, const Formula formula, double* __restrict scores) const {
    const std::size_t size = padded_size();
    if (shape.products == 1) {
      const double rows = real(shape.rows);
      for (std::size_t i = 0; i < size; ++i)
        scores[i] = pieces(rows, Formula::kWholeClusters ? m_[i] * cluster_m_[i] : m_[i]);
    } else {
      count_grouped_rows(shape, Formula::kWholeClusters, scores);
    }
    for (std::size_t i = 0; i < size; ++i) {
      const double rows = Formula::kWholeClusters ? scores[i] * cluster_m_[i] : scores[i];
      scores[i] = formula(Tile{m_[i], n_[i], k_[i], cluster_m_[i], cluster_n_[i], rows});
    }
  }

  /// Rows of tiles, or of clusters, over all of the shape's GEMMs.
  [[gnu::noinline]] void count_grouped_rows(const GemmShape& shape, bool of_clusters,
                                            double* rows) const;

  std::vector<GemmMapping> mappings_;
  std::vector<double> m_;
  std::vector<double> n_;
  std::vector<double> k_;
  std::vector<double> cluster_m_;
  std::vector<double> cluster_n_;
  double largest_area_ = 0;
  double least_depth_ = 0;
};

/// The recipe's tiles for this problem, with the fields that `request` sets overridden. Common
/// lists are cached in the recipe, and any other is built in `storage`. Throws InputError if there
/// are no tiles.
const TileList& tiles_for(const GemmMapping& request, const GemmContext& context,
                          std::optional<TileList>& storage);

}  // namespace warpline
