#include "report/rows_text.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/json.hpp"

namespace warpline {
namespace {

constexpr int kTableDigits = 4;

/// In characters, which is right for all but the widest scripts.
std::size_t width_of(std::string_view text) {
  const auto starts = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts));
}

std::string aligned(const Rows& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (std::size_t column = 0; column < rows.columns().size(); ++column) {
    std::vector<std::string> texts{printable(rows.columns()[column])};
    std::size_t width = 0;
    bool numeric = false;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      width = std::max(width,
                       width_of(texts.emplace_back(table_text(rows[row][column], texts.front()))));
      numeric = numeric || !std::isnan(number_in(rows[row][column]));
    }
    if (width == 0 && !rows.empty()) continue;
    width = std::max(width, width_of(texts.front()));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string gap(width - width_of(texts[line]), ' ');
      lines[line].append(numeric ? gap + texts[line] : texts[line] + gap).append("  ");
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return text;
}

}  // namespace

std::string table_text(Cell cell, std::string_view column) {
  if (auto* number = std::get_if<Number>(&cell)) {
    if (column.ends_with("_pct"))
      return fmt::format("{:.1f}", std::abs(number->value) < 0.05 ? 0 : number->value);
    number->digits = kTableDigits;
  }
  return printable(text_in(cell));
}

std::string RowEncoder::opening() const {
  if (style_ == Style::json) return "[";
  std::string header;
  append(header, Cells(columns_.begin(), columns_.end()), true);
  return header;
}

void RowEncoder::append(std::string& out, std::span<const Cell> cells, bool first) const {
  if (style_ != Style::json) return append_csv_row(out, cells);
  out += first ? "\n{" : ",\n{";
  append_json_members(out, columns_, cells);
  out += '}';
}

std::string RowEncoder::closing() const { return style_ == Style::json ? "\n]\n" : ""; }

std::string rows_text(const Rows& rows, Style style) {
  if (style == Style::table) return aligned(rows);
  const RowEncoder encoder(style, rows.columns());
  std::string text = encoder.opening();
  for (std::size_t row = 0; row < rows.size(); ++row) encoder.append(text, rows[row], row == 0);
  return text += encoder.closing();
}

}  // namespace warpline
