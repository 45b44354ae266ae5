// Rows of results as a table for people, CSV or a JSON array.
#pragma once

#include "base/rows.hpp"

namespace warpline {

/// For people: to four digits, or in a column of percentages to one decimal.
std::string table_text(Cell cell, std::string_view column);

/// Writes CSV or JSON a row at a time, in any order and from any thread.
class RowEncoder {
 public:
  RowEncoder(Style style, Columns columns) : style_(style), columns_(std::move(columns)) {}

  [[nodiscard]] std::string opening() const;
  void append(std::string& out, std::span<const Cell> cells, bool first) const;
  [[nodiscard]] std::string closing() const;

 private:
  Style style_;
  Columns columns_;
};

/// A table has its columns aligned, and leaves out those that are empty in every row.
std::string rows_text(const Rows& rows, Style style);

}  // namespace warpline
