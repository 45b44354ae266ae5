#include "base/rows.hpp"

#include <cmath>

namespace warpline {

const Choices& choices_of(Style /*tag*/) {
  static const Choices choices{{"table", "csv", "json"}};
  return choices;
}

void Rows::add(std::span<const Cell> cells) {
  if (!texts_) texts_ = std::make_shared<std::deque<std::string>>();
  for (Cell cell : cells) {
    if (auto* text = std::get_if<std::string_view>(&cell)) {
      const auto* above = cells_.size() < cells.size()
                              ? nullptr
                              : std::get_if<std::string_view>(&*(cells_.end() - std::ssize(cells)));
      *text = above != nullptr && *above == *text ? *above : texts_->emplace_back(*text);
    }
    cells_.push_back(cell);
  }
}

Cell Rows::at(std::size_t row, std::string_view column) const {
  const std::size_t place = place_of(columns_, column);
  return place < columns_.size() ? (*this)[row][place] : Cell();
}

Rows Rows::select(const Columns& columns) const {
  Rows selected(columns);
  selected.texts_ = texts_;
  for (std::size_t row = 0; row < size(); ++row) {
    for (const std::string& column : columns) selected.cells_.push_back(at(row, column));
  }
  return selected;
}

Columns words_of(std::string_view names) {
  const Names words = split(names, ' ');
  return {words.begin(), words.end()};
}

std::size_t place_of(const Columns& columns, std::string_view name) {
  return as_size(std::find(columns.begin(), columns.end(), name) - columns.begin());
}

double number_in(const Cell& cell) {
  if (const auto* count = std::get_if<Count>(&cell)) return real(*count);
  const auto* number = std::get_if<Number>(&cell);
  return number == nullptr ? NAN : number->value;
}

std::string text_in(const Cell& cell) {
  std::string text;
  append_plain(text, cell);
  return text;
}

}  // namespace warpline
