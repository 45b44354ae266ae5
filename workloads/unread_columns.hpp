// Cells that may describe the work, and that nothing reads. A row with one is not validated.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/table.hpp"

namespace warpline {

/// Who reads a row.
struct RowConsumer {
  std::string_view op;
  Names parameters;
  Names other_columns;       ///< that it also reads, or writes as results
  Names foreign_parameters;  ///< of the other operations or studies
};

/// Finds unread columns that seem to describe the work, by their names (mask, gemm_dtype, a
/// misspelt parameter) or their cells' values (fp8, causal, bwd). Labels and measurements never
/// count.
class UnreadCells {
 public:
  UnreadCells(const Table& table, const RowConsumer& consumer);

  /// A warning for each such cell, without the row's place. The texts belong to this object.
  [[nodiscard]] Names warnings_for(const TableRow& row) const;

 private:
  struct Column {
    std::size_t place = 0;
    bool tells_by_name = false;
    std::string warning;
  };
  std::vector<Column> columns_;
};

/// Adds each warning to a list once, with the place of the first row that gives it.
class OnceEach {
 public:
  OnceEach(const Table& table, std::vector<std::string>& list) : table_(table), list_(list) {}
  void add(const TableRow& row, std::string_view warning);

 private:
  const Table& table_;
  std::vector<std::string>& list_;
  std::set<std::string, std::less<>> seen_;
};

/// Warnings from the header alone: misspellings of a hardware key or of one of `also_read`.
std::vector<std::string> misspelt_columns(const Table& table, const Names& also_read = {});

}  // namespace warpline
