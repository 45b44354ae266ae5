#include "validation/import/line_parser.hpp"

#include <fmt/core.h>

namespace warpline {

std::string_view without_colours(std::string_view line, std::string& storage) {
  // The escape character, and the ways in which a pager or a log viewer shows it.
  for (const std::string_view start : {"\x1B[", "^[[", "\\033[", "\u241B["}) {
    if (line.find(start) == std::string_view::npos) continue;
    std::string text;
    for (std::size_t at = 0; (at = line.find(start)) != std::string_view::npos;) {
      text += line.substr(0, at);
      const std::size_t letter = line.find_first_not_of("0123456789;?", at + start.size());
      line.remove_prefix(letter == std::string_view::npos ? line.size() : letter + 1);
    }
    line = storage = text.append(line);
  }
  return line;
}

std::string with_plain_spaces(std::string_view line) {
  std::string text;
  while (!line.empty()) {
    const auto starts = [&](std::string_view mark) { return line.starts_with(mark); };
    std::size_t length = 1;
    if (starts("\u200B") || starts("\uFEFF")) {  // these have no width
      length = 3;
    } else if (const std::string_view three = line.substr(0, 3);
               starts("\u00A0") || starts("\u202F") || starts("\u3000") ||
               (three >= "\u2000" && three <= "\u200A")) {
      length = starts("\u00A0") ? 2 : 3;
      text += ' ';
    } else {
      text += line.front();
    }
    line.remove_prefix(length);
  }
  return text;
}

Table header_in(std::string_view line) {
  Table header;
  for (const char separator : kSeparators) {
    auto titles = split_row(line, separator);
    if (!titles || titles->size() <= header.titles.size()) continue;
    header.titles = std::move(*titles);
    header.separator = separator;
  }
  for (const std::string& title : header.titles) header.columns.push_back(column_name(title));
  return header;
}

double number_in(const Table& header, std::string_view what, std::string_view cell, bool whole) {
  constexpr double kLargest = 1e18;
  std::optional<double> number =
      contains(cell, ',') || (whole && contains(cell, '.')) ? std::nullopt : parse_number(cell);
  if (!number)
    number = parse_number(at_place(what, [&] { return header.plain_number(cell, whole); }));
  if (number && *number >= 0 && *number <= kLargest) return *number;
  throw InputError(fmt::format("{} must be a number of zero or more, not '{:.40}'", what, cell));
}

std::optional<double> seconds_in(std::string_view unit) {
  for (const auto& [prefix, seconds] :
       {std::pair("n", 1e-9), {"u", 1e-6}, {"m", 1e-3}, {"", 1.0}}) {
    if (!unit.starts_with(prefix)) continue;
    const std::string_view rest = unit.substr(std::string_view(prefix).size());
    if (rest == "s" || rest == "sec" || rest == "second") return seconds;
  }
  return std::nullopt;
}

}  // namespace warpline
