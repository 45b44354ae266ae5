// The one reader of CSV files, as people and spreadsheets save them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpline {

inline constexpr std::string_view kSeparators = ",;\t|";

inline constexpr std::size_t kLastHeaderLine = 50;

struct TableRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< trimmed; one for each column
};

struct Table {
  std::string source;                ///< the file's name, for messages
  std::vector<std::string> titles;   ///< the header as written
  std::vector<std::string> columns;  ///< the header as canonical names
  std::vector<TableRow> rows;
  char separator = ',';
  std::string_view row_noun = "line";  ///< what messages call a row, before its number
  char decimal_mark = 0;               ///< '.' or ','; 0 if the file's numbers do not settle which

  void add_column(const std::string& name);
  void erase_column(std::size_t index);
  [[nodiscard]] std::optional<std::size_t> find(std::string_view column) const;
  /// "FILE, line N"; empty if the table comes from no file.
  [[nodiscard]] std::string place(const TableRow& row) const;
  /// A cell's number with a decimal point and no digit grouping: "1.234,5" gives "1234.5". `whole`
  /// says that the column holds counts. Text that is no such number comes back as it is. Throws
  /// InputError where the mark could mean either.
  [[nodiscard]] std::string plain_number(std::string_view cell, bool whole) const;
};

/// at_place() for a row. "FILE, line N" is formatted only if there is an error.
template <class Action>
decltype(auto) at_row(const Table& table, const TableRow& row, Action&& action) {
  try {
    return action();
  } catch (const InputError&) {
    at_place(table.place(row), [] { throw; });
    throw;
  }
}

/// The row's cell in a column; empty if there is no such column.
std::string_view cell_of(const Table& table, const TableRow& row, std::string_view column);

/// "# Measured (us)" gives "measured_us".
std::string column_name(std::string_view title);

/// One row's trimmed cells, for a file that is read in pieces; nothing if a quote is left open.
std::optional<std::vector<std::string>> split_row(std::string_view line, char separator);

/// Parses decoded text, with the separator (comma, semicolon, tab or bar) that fits best. The
/// header is the first line with three `known` column names, or the next line if that has more;
/// failing that, the line with most. Lines above the header, empty rows, comments and repeats of
/// the header are skipped. Throws InputError.
Table parse_table(std::string_view text, std::string source, const Names& known);

}  // namespace warpline
