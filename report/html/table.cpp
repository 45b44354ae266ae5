#include "report/html/table.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/json.hpp"
#include "report/html/quantity.hpp"
#include "report/html/svg.hpp"
#include "report/rows_text.hpp"

namespace warpline {
namespace {

// page.js has its own copies of these.
constexpr std::size_t kRowsAtOnce = 30;
constexpr std::size_t kLongText = 28;

void append_json_list(std::string& out, std::span<const Cell> cells) {
  for (const Cell& cell : cells) {
    out += &cell == cells.data() ? '[' : ',';
    append_json(out, cell);
  }
  out += ']';
}

/// The value that sets a column's unit: the median size of its first values. A time of 0.4 ms stays
/// so. Columns of time in one unit share theirs, so that they can be compared across a row.
double typical_value(const Rows& rows, std::size_t column) {
  const Quantity own = Quantity::of(rows.columns()[column]);
  std::vector<double> sizes;
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    const Quantity other = Quantity::of(rows.columns()[i]);
    const bool shares = own.dimension == Dimension::duration && other.dimension == own.dimension &&
                        other.base == own.base;
    if (i != column && !shares) continue;
    for (std::size_t row = 0; row < std::min(rows.size(), kRowsAtOnce); ++row) {
      if (const double size = std::abs(number_in(rows[row][i])); size > 0) sizes.push_back(size);
    }
  }
  std::ranges::sort(sizes);
  const double median = sizes.empty() ? 1 : sizes[sizes.size() / 2];
  return own.dimension == Dimension::duration && median >= 0.1 ? std::max(median, 1.0) : median;
}

/// Percentages and ratios have a fixed number of decimals. Other columns, with 0, have four digits.
int decimals_of(std::string_view column) {
  if (column.ends_with("_pct")) return 1;
  return column.find("speedup") != std::string_view::npos ||
                 (column.ends_with("_ratio") && !contains(column, '.'))
             ? 2
             : 0;
}

std::string cell_text(const Cell& cell, std::string_view column, const ShownUnit& unit) {
  if (const bool* truth = std::get_if<bool>(&cell)) return *truth ? "yes" : "no";
  const double value = number_in(cell);
  if (decimals_of(column) == 2 && !std::isnan(value)) return fmt::format("{:.2f}", value);
  return table_text(unit.size == 1 || std::isnan(value) ? cell : Number{value / unit.size}, column);
}

}  // namespace

std::string rows_json(const Rows& rows) {
  std::string text = R"({"columns":)";
  append_json_list(text, Cells(rows.columns().begin(), rows.columns().end()));
  text += R"(,"rows":[)";
  for (std::size_t row = 0; row < rows.size(); ++row)
    append_json_list(text += row > 0 ? ",\n" : "", rows[row]);
  std::string safe;
  for (const char c : text)
    c == '<' ? safe.append("\\u003c") : safe += c;  // which could end the script
  return safe + "]}";
}

std::string table_html(const Rows& rows) {
  std::string head;
  std::vector<std::string> lines(std::min(rows.size(), kRowsAtOnce));
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    bool numeric = false;
    bool empty = true;
    for (std::size_t row = 0; row < rows.size() && !numeric; ++row) {
      numeric = !std::isnan(number_in(rows[row][i]));
      empty = empty && text_in(rows[row][i]).empty();
    }
    if (empty) continue;
    const Quantity quantity = Quantity::of(rows.columns()[i]);
    const double typical = typical_value(rows, i);
    const ShownUnit unit = quantity.unit_for(typical);
    head += fmt::format(
        R"(<th class="{}" data-column="{}" data-unit="{:.15g}" data-decimals="{}"><button>{}</button></th>)",
        numeric ? "number" : "", i, unit.size, decimals_of(rows.columns()[i]),
        escaped(quantity.title(typical)));
    for (std::size_t row = 0; row < lines.size(); ++row) {
      const std::string text = cell_text(rows[row][i], rows.columns()[i], unit);
      const char* style = numeric ? "number" : text.size() > kLongText ? "long" : "";
      lines[row] += fmt::format(R"(<td class="{}">{}</td>)", style, escaped(text));
    }
  }
  std::string html = R"(<div class="scroll"><table><thead><tr>)" + head + "</tr></thead><tbody>\n";
  for (const std::string& line : lines) html += "<tr>" + line + "</tr>\n";
  html += "</tbody></table></div>";
  if (rows.size() <= kRowsAtOnce) return html;
  return html + fmt::format(R"(<button class="more">{} of {} rows: show more</button>)",
                            kRowsAtOnce, rows.size());
}

}  // namespace warpline
