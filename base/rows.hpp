// Rows of results under named columns.
#pragma once

#include <deque>
#include <memory>

#include "base/cell.hpp"
#include "base/schema.hpp"

namespace warpline {

using Columns = std::vector<std::string>;
using Cells = std::vector<Cell>;

/// How rows are written: as a table for people, as CSV, or as JSON.
enum class Style : std::uint8_t { table, csv, json };
const Choices& choices_of(Style);

/// A table of cells, which owns a copy of every cell's text.
class Rows {
 public:
  Rows() = default;
  explicit Rows(Columns columns) : columns_(std::move(columns)) {}

  /// There is one cell for each column.
  void add(std::span<const Cell> cells);
  void add(std::initializer_list<Cell> cells) { add(std::span(cells.begin(), cells.size())); }
  void reserve(std::size_t rows) { cells_.reserve(rows * columns_.size()); }

  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] std::size_t size() const { return empty() ? 0 : cells_.size() / columns_.size(); }
  [[nodiscard]] bool empty() const { return cells_.empty(); }
  std::span<const Cell> operator[](std::size_t row) const {
    return std::span(cells_).subspan(row * columns_.size(), columns_.size());
  }
  /// The cell is empty if there is no such column.
  [[nodiscard]] Cell at(std::size_t row, std::string_view column) const;
  /// The same rows, with only these columns.
  [[nodiscard]] Rows select(const Columns& columns) const;

 private:
  Columns columns_;
  Cells cells_;
  std::shared_ptr<std::deque<std::string>> texts_;
};

/// Columns from a space-separated list of names.
Columns words_of(std::string_view names);
/// The column's index, or columns.size() if there is none of that name.
std::size_t place_of(const Columns& columns, std::string_view name);
/// NaN if the cell holds no number.
double number_in(const Cell& cell);
/// The cell's CSV text, without quotes.
std::string text_in(const Cell& cell);

}  // namespace warpline
