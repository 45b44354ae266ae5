// Rows of results as a table for people, CSV or a JSON array.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/cell.hpp"
#include "base/schema.hpp"

namespace warpline {

enum class Style : std::uint8_t { table, csv, json };
const Choices& choices_of(Style);

using Columns = std::vector<std::string>;
using Cells = std::vector<Cell>;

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

/// Collects rows, and writes them in any style.
class Rows {
 public:
  Rows(Style style, Columns columns);

  void add(std::span<const Cell> cells);
  void add(std::initializer_list<Cell> cells) { add(std::span(cells.begin(), cells.size())); }
  /// A table has its columns aligned, and leaves out those that are empty in every row.
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] std::string table() const;

  Style style_;
  RowEncoder encoder_;
  std::string encoded_;
  std::vector<std::vector<std::string>> lines_;  ///< of a table, from its heading on
  std::vector<bool> numeric_;
};

/// As CSV under its header, or as one JSON object.
std::string one_row(Style style, const Columns& columns, const Cells& cells);

}  // namespace warpline
