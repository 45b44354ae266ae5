// Reads this folder's CSV files, which summarise the model's error and are compiled in. They only
// label predictions, and never change them. scripts/update-docs writes all but datasheets.csv. That
// file was recorded before its GPUs' measurements were first examined, so it cannot be regenerated.
#pragma once

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace warpline {

/// One of those files. They have no quoted cells, so this parser is faster than the general one.
class Record {
 public:
  /// `name` is the file's, such as "kernels.csv".
  explicit Record(std::string_view name);

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// Empty if there is no such column. The text lasts as long as the program.
  [[nodiscard]] std::string_view text(std::size_t row, std::string_view column) const;
  /// These give 0 for an empty cell. `share` reads a percentage.
  [[nodiscard]] Count count(std::size_t row, std::string_view column) const;
  [[nodiscard]] double share(std::size_t row, std::string_view column) const;

 private:
  Names columns_;
  std::vector<Names> rows_;
};

/// A number as a record writes it; 0 for no text.
double recorded_number(std::string_view text);

}  // namespace warpline
