#include "base/table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/error.hpp"

namespace warpline {
namespace {

bool is_visible_ascii(char c) { return c > ' ' && c <= '~'; }

/// Whether trim() might shorten the text. Few cells need it.
bool has_padding(std::string_view text) {
  return !text.empty() && !(is_visible_ascii(text.front()) && is_visible_ascii(text.back()));
}

/// Splits text into rows. A cell in double quotes may hold separators, line ends and "" for ".
class RowScanner {
 public:
  RowScanner(std::string_view text, char separator, std::size_t line)
      : rest_(text), separator_(separator), line_(line) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] bool quote_left_open() const { return quote_left_open_; }

  TableRow next() {
    TableRow row{.line = line_};
    row.cells.reserve(last_cells_);
    for (;;) {
      std::string cell = quoted_part();
      const auto ends_cell = [&](char c) { return c == separator_ || c == '\n'; };
      const auto end =
          static_cast<std::size_t>(std::ranges::find_if(rest_, ends_cell) - rest_.begin());
      const std::string_view bare = rest_.substr(0, end);
      row.cells.emplace_back(cell.empty() && !has_padding(bare) ? bare : trim(cell += bare));
      const bool more = end < rest_.size() && rest_[end] == separator_;
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
      if (!more) break;
    }
    ++line_;
    last_cells_ = row.cells.size();
    return row;
  }

 private:
  std::string quoted_part() {
    const std::size_t start = rest_.find_first_not_of(' ');
    std::string text;
    if (start == std::string_view::npos || rest_[start] != '"') return text;
    rest_.remove_prefix(start);
    while (rest_.starts_with('"')) {
      const std::size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) {
        quote_left_open_ = true;
        break;
      }
      text += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      if (rest_.starts_with('"')) text += '"';
    }
    line_ += static_cast<std::size_t>(std::ranges::count(text, '\n'));
    return text;
  }

  std::string_view rest_;
  char separator_;
  std::size_t line_;
  std::size_t last_cells_ = 0;  ///< the last row's cell count, to reserve for the next
  bool quote_left_open_ = false;
};

std::vector<std::string> column_names(const TableRow& row) {
  std::vector<std::string> names(row.cells.size());
  std::ranges::transform(row.cells, names.begin(), column_name);
  return names;
}

/// Returns a scanner positioned at the header, and the separator.
std::optional<std::pair<RowScanner, char>> find_header(std::string_view text, const Names& known) {
  constexpr std::ptrdiff_t kSure = 3;  // a title line seldom has this many known names
  std::optional<std::pair<RowScanner, char>> best;
  std::ptrdiff_t best_hits = 0;
  for (std::size_t line = 1; line <= kLastHeaderLine && !text.empty(); ++line) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    // Only the very next line may replace a likely header, so that no data row is skipped.
    const bool is_last_try = best_hits >= kSure && text.find_first_not_of(",;\t| \n") < end;
    // A line that starts with # scores under kSure, so that a plain header line beats it.
    const bool comment = text.starts_with('#');
    for (const char separator : kSeparators) {
      const auto names = column_names(RowScanner(text.substr(0, end), separator, line).next());
      auto hits = std::ranges::count_if(known, [&](auto name) { return contains(names, name); });
      if (comment) hits = std::min(hits, kSure - 1);
      if (hits <= best_hits) continue;
      best_hits = hits;
      best.emplace(RowScanner(text, separator, line), separator);
    }
    if (is_last_try) break;
    text.remove_prefix(end);
  }
  return best;
}

std::string why_no_header(std::string_view text, const Names& known) {
  const std::string_view start = trim(text);
  if (start.starts_with('[') && trim(start.substr(1)).starts_with('{'))
    return "this is a JSON array; give one object a line (JSON Lines), or CSV";
  if (start.starts_with("```")) return "it starts with a Markdown fence; remove both ``` lines";
  const Names some(known.begin(), known.begin() + std::min<std::ptrdiff_t>(std::ssize(known), 8));
  return "no header line names a known column, such as " + join(some);
}

void drop_trailing_blanks(std::vector<std::string>& cells, std::size_t keep) {
  while (cells.size() > keep && cells.back().empty()) cells.pop_back();
}

/// What a spreadsheet writes for a failed formula, or for a number that does not fit its column.
bool is_error_value(std::string_view cell) {
  return contains(Names{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"},
                  cell) ||
         (cell.size() > 2 && cell.find_first_not_of('#') == std::string_view::npos);
}

/// Whether a row looks like data: it has over half as many cells as the header, a number in some
/// known column, and at most one word in the column `op`.
bool has_shape_of_data(const TableRow& row, const Table& table, const Names& known) {
  if (2 * row.cells.size() <= table.columns.size()) return false;
  bool has_number = false;
  for (std::size_t i = 1; i < std::min(row.cells.size(), table.columns.size()); ++i) {
    const std::string& cell = row.cells[i];
    if (table.columns[i] == "op" && contains(cell, ' ')) return false;
    const bool is_number = !cell.empty() && cell[0] >= '0' && cell[0] <= '9' &&
                           cell.find_first_not_of("0123456789.,' eE+-KkMm") == std::string::npos;
    has_number = has_number || (is_number && contains(known, table.columns[i]));
  }
  return has_number;
}

/// A line that starts with # is a comment, unless the # is part of a row's name ("# 1", "#qkv").
bool is_blank_or_comment(const TableRow& row, const Table& table, const Names& known) {
  const auto filled = std::ranges::count_if(row.cells, [](auto& cell) { return !cell.empty(); });
  const std::string& first = row.cells.front();
  if (filled == 1 && first == "```") return true;  // the end of a block of Markdown
  if (filled == 0 || !first.starts_with('#')) return filled == 0;
  if (filled == 1) return true;
  if (is_error_value(first)) return false;
  if (table.columns.front() != "name" && contains(known, table.columns.front())) return true;
  if (has_shape_of_data(row, table, known)) return false;
  const bool numbered = first.size() > 1 && first[1] >= '0' && first[1] <= '9';
  return first.starts_with("# ") || (!numbered && row.cells.size() != table.columns.size());
}

/// Whether `mark` splits the digits as thousands do: "12,345,678".
bool groups_thousands(std::string_view digits, char mark) {
  const Names groups = split(digits, mark);
  return groups.size() > 1 && !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), [](auto g) { return g.size() == 3; });
}

std::string without(std::string text, char mark) {
  std::erase(text, mark);
  return text;
}

/// The decimal mark that the cell implies, or 0 if none. "12,5" and "1.048.576" both imply a comma.
char mark_shown_by(std::string_view cell) {
  if (std::ranges::none_of(cell, [](char c) { return c == ',' || c == '.'; })) return 0;
  const std::size_t last = cell.find_last_of(",.");
  if (cell.find_first_not_of("0123456789,.") != std::string_view::npos) return 0;
  if (!groups_thousands(cell, cell[last])) return cell.find(cell[last]) == last ? cell[last] : '\0';
  if (cell.find(cell[last]) == last) return 0;
  return cell[last] == ',' ? '.' : ',';
}

/// The decimal mark that the known and time columns agree on, or 0. Other columns are ignored,
/// since they may hold versions such as 12.4.
char decimal_mark_of(const Table& table, const Names& known) {
  char found = 0;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const std::string& column = table.columns[i];
    const bool is_time =
        column.ends_with("_ns") || column.ends_with("_us") || column.ends_with("_ms");
    if (column == "name" || !(is_time || contains(known, column))) continue;
    for (const TableRow& row : table.rows) {
      const char mark = mark_shown_by(row.cells[i]);
      if (mark != 0 && found != 0 && mark != found) return 0;
      if (mark != 0) found = mark;
    }
  }
  return found;
}

/// Whether a cell has no possible thousands separator. Most have none: "4096", "3.35TB/s".
bool is_already_plain(std::string_view cell) {
  const auto may_group = [](char c) { return c == ',' || c == '\'' || !is_visible_ascii(c); };
  if (std::ranges::any_of(cell, may_group)) return false;
  const std::size_t point = cell.find('.');
  if (point == std::string_view::npos) return true;
  const std::string_view rest = cell.substr(point + 1);
  const auto decimals =
      std::ranges::find_if(rest, [](char c) { return c < '0' || c > '9'; }) - rest.begin();
  return decimals != 3 && rest.find('.') == std::string_view::npos;
}

/// Whether the mark in "1,234" or "1.234" separates thousands. The file's other numbers decide, or
/// failing that its column separator.
bool marks_thousands(const Table& table, std::string_view digits, char mark, bool whole) {
  if (table.decimal_mark != 0 && (whole || table.separator != ',' || mark == ','))
    return mark != table.decimal_mark;
  if (mark == '.' ? !whole || table.separator == ',' : !whole && table.separator != ',')
    return false;
  if (whole && (table.separator == ',' || !digits.ends_with("000"))) return true;
  throw InputError(
      fmt::format("'{}' is ambiguous: the '{}' may mark decimals or thousands", digits, mark));
}

}  // namespace

std::string column_name(std::string_view title) {
  std::string bare(title.substr(title.starts_with('#') ? 1 : 0));
  std::erase_if(bare, [](char c) { return c == '(' || c == ')' || c == '[' || c == ']'; });
  for (const std::string_view micro : {"\u00B5", "\u03BC"}) {
    const std::size_t at = bare.find(micro);
    if (at != std::string::npos) bare.replace(at, micro.size(), "u");
  }
  return canonical_name(bare);
}

std::optional<std::vector<std::string>> split_row(std::string_view line, char separator) {
  RowScanner scanner(line, separator, 0);
  TableRow row = scanner.next();
  if (scanner.quote_left_open()) return std::nullopt;
  return std::move(row.cells);
}

void Table::add_column(const std::string& name) {
  titles.push_back(name);
  columns.push_back(name);
  for (TableRow& row : rows) row.cells.resize(columns.size());
}

void Table::erase_column(std::size_t index) {
  const auto erase = [&](auto& cells) { cells.erase(cells.begin() + std::ptrdiff_t(index)); };
  erase(titles);
  erase(columns);
  for (TableRow& row : rows) erase(row.cells);
}

std::optional<std::size_t> Table::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, column);
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

std::string Table::place(const TableRow& row) const {
  if (source.empty()) return {};
  return fmt::format("{}, {} {}", source, row_noun, row.line);
}

std::string Table::plain_number(std::string_view cell, bool whole) const {
  std::string text(cell);
  if (is_already_plain(cell)) return text;
  for (const std::string_view gap : {"\u00A0", "\u202F", "'"}) {
    for (std::size_t at = 0; (at = text.find(gap)) != std::string::npos;) {
      text.erase(at, gap.size() - 1)[at] = ' ';
    }
  }
  const std::size_t length = std::min(text.find_first_not_of("0123456789,. "), text.size());
  std::string digits(trim(text.substr(0, length)));
  const std::string_view suffix = std::string_view(text).substr(length);  // an exponent or a unit

  const std::size_t last = digits.find_last_of(",.");
  const std::string_view leading = std::string_view(digits).substr(0, last);
  for (const char mark : {' ', ',', '.'}) {
    const bool same_as_last = last != std::string::npos && digits[last] == mark;
    if (same_as_last && leading.find(mark) != std::string::npos && groups_thousands(digits, mark)) {
      return without(digits, mark).append(suffix);
    }
    if (!same_as_last && groups_thousands(leading, mark)) {
      digits = without(digits, mark);
      std::ranges::replace(digits, ',', '.');
      return digits.append(suffix);
    }
  }
  if (last == std::string::npos) return std::string(cell);

  const char mark = digits[last];
  const bool has_exponent = suffix.starts_with('e') || suffix.starts_with('E');
  if (!has_exponent && groups_thousands(digits, mark) &&
      marks_thousands(*this, digits, mark, whole && suffix.empty()))
    return without(digits, mark).append(suffix.empty() ? "" : " ").append(suffix);
  if (mark == '.' || leading.find_first_of(",. ") != std::string::npos) return std::string(cell);
  digits[last] = '.';
  return digits.append(suffix);
}

std::string_view cell_of(const Table& table, const TableRow& row, std::string_view column) {
  const auto index = table.find(column);
  return index ? std::string_view(row.cells[*index]) : std::string_view();
}

Table parse_table(std::string_view text, std::string source, const Names& known) {
  if (trim(text).empty()) throw InputError(fmt::format("{}: the file is empty", source));
  auto header = find_header(text, known);
  if (!header) throw InputError(fmt::format("{}: {}", source, why_no_header(text, known)));
  auto& [scanner, separator] = *header;
  TableRow heading = scanner.next();
  Table table{std::move(source), heading.cells, column_names(heading), {}, separator};
  for (const std::string_view column : known) {
    if (std::ranges::count(table.columns, column) < 2) continue;
    throw InputError(fmt::format("{}: column '{}' appears twice", table.place(heading), column));
  }

  while (!scanner.done()) {
    TableRow row = scanner.next();
    if (scanner.quote_left_open()) throw InputError(table.place(row) + ": a quote is never closed");
    if (is_blank_or_comment(row, table, known) || row.cells == heading.cells) continue;
    drop_trailing_blanks(row.cells, table.columns.size());
    if (row.cells.size() > table.columns.size()) {
      throw InputError(fmt::format("{}: {} cells, and the header has {}", table.place(row),
                                   row.cells.size(), table.columns.size()));
    }
    row.cells.resize(table.columns.size());
    table.rows.push_back(std::move(row));
  }

  // Spreadsheets leave columns with no title and no content.
  for (std::size_t i = table.columns.size(); i-- > 0;) {
    const auto blank = [&](const TableRow& row) { return row.cells[i].empty(); };
    if (table.titles[i].empty() && std::ranges::all_of(table.rows, blank)) table.erase_column(i);
  }
  table.decimal_mark = decimal_mark_of(table, known);
  return table;
}

}  // namespace warpline
