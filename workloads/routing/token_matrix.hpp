#pragma once

#include <numeric>
#include <span>

#include "base/field.hpp"

namespace warpline {

/// Token-expert pairs. A row is the GPU that they start on, and a column an expert, a slot or a
/// GPU.
class TokenMatrix {
 public:
  TokenMatrix(Count sources, Count columns)
      : columns_(columns), cells_(as_size(sources * columns)) {}

  [[nodiscard]] Count sources() const { return std::ssize(cells_) / columns_; }
  [[nodiscard]] Count columns() const { return columns_; }
  /// Row after row.
  [[nodiscard]] const Counts& cells() const { return cells_; }
  Count& operator()(Count source, Count column) {
    return cells_[as_size(source * columns_ + column)];
  }
  Count operator()(Count source, Count column) const {
    return cells_[as_size(source * columns_ + column)];
  }

  /// The sum of each column.
  [[nodiscard]] Counts totals() const {
    Counts sums(as_size(columns_));
    for (Count source = 0, rows = sources(); source < rows; ++source) {
      for (Count column = 0; column < columns_; ++column)
        sums[as_size(column)] += (*this)(source, column);
    }
    return sums;
  }

  /// With each run of `width` columns summed, as a GPU's slots are.
  [[nodiscard]] TokenMatrix merged(Count width) const {
    TokenMatrix sums(sources(), columns_ / width);
    auto first = cells_.begin();
    for (Count& sum : sums.cells_) {
      sum = std::accumulate(first, first + width, Count{0});
      first += width;
    }
    return sums;
  }

 private:
  Count columns_;
  Counts cells_;
};

}  // namespace warpline
