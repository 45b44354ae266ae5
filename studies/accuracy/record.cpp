#include "studies/accuracy/record.hpp"

#include <charconv>

#include "base/embedded.hpp"
#include "base/units.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_accuracy_files();

Record::Record(std::string_view name) {
  const auto files = builtin_accuracy_files();
  const Names lines = split(trim(std::ranges::find(files, name, &EmbeddedFile::path)->text), '\n');
  columns_ = split(lines.front(), ',');
  for (const std::string_view line : std::span(lines).subspan(1)) rows_.push_back(split(line, ','));
}

std::string_view Record::text(std::size_t row, std::string_view column) const {
  const std::size_t place = as_size(std::ranges::find(columns_, column) - columns_.begin());
  return place < rows_[row].size() ? rows_[row][place] : std::string_view();
}

Count Record::count(std::size_t row, std::string_view column) const {
  return rounded(recorded_number(text(row, column)));
}

double Record::share(std::size_t row, std::string_view column) const {
  return recorded_number(text(row, column)) / kPercent;
}

double recorded_number(std::string_view text) {
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace warpline
