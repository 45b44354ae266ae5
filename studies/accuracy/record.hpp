// The files of this folder, which summarise the model's error and are compiled in. They label
// predictions and never enter one. scripts/update-docs writes all but datasheets.csv, which was
// recorded before its GPUs' rows were first looked at, and so cannot be made again.
#pragma once

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace warpline {

/// One of those files. They have no quotes, so they are read faster than a user's table is.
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
