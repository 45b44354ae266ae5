#include "report/html/table.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/json.hpp"
#include "report/html/quantity.hpp"
#include "report/html/svg.hpp"
#include "report/rows_text.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

// page.js has its own copies of these.
constexpr std::size_t kRowsAtOnce = 30;
constexpr std::size_t kLongText = 28;

constexpr std::size_t kMostUnfolded = 10;  // columns

void append_json_list(std::string& out, std::span<const Cell> cells) {
  for (const Cell& cell : cells) {
    out += &cell == cells.data() ? '[' : ',';
    append_json(out, cell);
  }
  out += ']';
}

/// What all the rows hold in one column.
struct ColumnSurvey {
  bool is_numeric = false;
  bool is_empty = true;
  bool is_constant = true;
  double least = HUGE_VAL;  ///< of the sizes above zero
  double most = 0;
};

ColumnSurvey survey_of(const Rows& rows, std::size_t column) {
  ColumnSurvey survey;
  const std::string first = rows.empty() ? "" : text_in(rows[0][column]);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Cell& cell = rows[row][column];
    const double size = std::abs(number_in(cell));
    survey.is_numeric = survey.is_numeric || !std::isnan(size);
    survey.is_empty = survey.is_empty && text_in(cell).empty();
    survey.is_constant = survey.is_constant && text_in(cell) == first;
    if (size > 0) {
      survey.least = std::min(survey.least, size);
      survey.most = std::max(survey.most, size);
    }
  }
  return survey;
}

/// The value that picks a column's unit: the median magnitude in its first rows. A time of 0.1 or
/// more keeps the column's own unit, so 0.4 ms does not become 400 us. Time columns with the same
/// unit share one median, so that they can be compared across a row.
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

/// The fixed decimals of a percentage or a ratio. Other columns get 0, meaning four significant
/// digits.
int decimals_of(std::string_view column) {
  if (column.ends_with("_pct")) return 1;
  return column.find("speedup") != std::string_view::npos ||
                 (column.ends_with("_ratio") && !contains(column, '.'))
             ? 2
             : 0;
}

/// A column as the table shows it. page.js formats its cells in the same way.
class ShownColumn {
 public:
  /// The unit stands in the heading, unless no one unit suits all the values.
  ShownColumn(const Rows& rows, std::size_t place)
      : survey(survey_of(rows, place)), place_(place), column_(rows.columns()[place]) {
    const Quantity quantity = Quantity::of(column_);
    const double typical = typical_value(rows, place);
    const double unit = quantity.unit_for(typical).size;
    const double least_shown = quantity.dimension == Dimension::bytes ? 1 : 0.01;
    if (survey.least / unit < least_shown || survey.most / unit >= 1e5) units_ = quantity.units();
    title = units_.empty() ? quantity.title(typical) : quantity.name;
    if (units_.empty()) units_ = {{"", unit}};
  }

  [[nodiscard]] std::string heading_html() const {
    std::vector<std::string> units;
    units.reserve(units_.size());
    for (const auto& [symbol, size] : units_)
      units.push_back(fmt::format(R"([{:.15g},"{}"])", size, symbol));
    return fmt::format(
        R"(<th class="{}" data-column="{}" data-units='[{}]' data-decimals="{}"><button>{}</button></th>)",
        survey.is_numeric ? "number" : "", place_, join(units, ","), decimals_of(column_),
        escaped(title));
  }

  [[nodiscard]] std::string text(std::span<const Cell> row) const {
    const Cell& cell = row[place_];
    if (const bool* truth = std::get_if<bool>(&cell)) return *truth ? "yes" : "no";
    const double value = number_in(cell);
    if (std::isnan(value)) return table_text(cell, column_);
    if (decimals_of(column_) == 2) return fmt::format("{:.2f}", value);
    ShownUnit unit = units_.front();
    for (const ShownUnit& larger : units_) {
      if (std::abs(value) >= larger.size) unit = larger;
    }
    const std::string number =
        table_text(unit.size == 1 ? cell : Number{value / unit.size}, column_);
    return unit.symbol.empty() || value == 0 ? number : number + ' ' + unit.symbol;
  }

  ColumnSurvey survey;
  std::string title;

 private:
  std::size_t place_;
  std::string_view column_;
  std::vector<ShownUnit> units_;  ///< from small to large
};

/// Takes the columns that never change out of a wide table, and returns a sentence with them.
std::string fold_constants(const Rows& rows, std::vector<ShownColumn>& columns) {
  const auto is_constant = [](const ShownColumn& column) { return column.survey.is_constant; };
  if (columns.size() <= kMostUnfolded || std::ranges::all_of(columns, is_constant)) return {};
  std::vector<std::string> values;
  for (const ShownColumn& column : columns) {
    if (is_constant(column)) values.push_back(column.title + " is " + column.text(rows[0]));
  }
  std::erase_if(columns, is_constant);
  if (values.empty()) return {};
  return fmt::format(R"(<p class="note">In every row, {}.</p>)", escaped(listed_with_and(values)));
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
  std::vector<ShownColumn> columns;
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    if (ShownColumn column(rows, i); !column.survey.is_empty) columns.push_back(std::move(column));
  }
  std::string html = fold_constants(rows, columns) + R"(<div class="scroll"><table><thead><tr>)";
  for (const ShownColumn& column : columns) html += column.heading_html();
  html += "</tr></thead><tbody>\n";
  for (std::size_t row = 0; row < std::min(rows.size(), kRowsAtOnce); ++row) {
    html += "<tr>";
    for (const ShownColumn& column : columns) {
      const std::string text = column.text(rows[row]);
      const char* style = column.survey.is_numeric  ? "number"
                          : text.size() > kLongText ? "long"
                                                    : "";
      html += fmt::format(R"(<td class="{}">{}</td>)", style, escaped(text));
    }
    html += "</tr>\n";
  }
  html += "</tbody></table></div>";
  if (rows.size() <= kRowsAtOnce) return html;
  return html + fmt::format(R"(<button class="more" disabled>The first {} of {} rows</button>)",
                            kRowsAtOnce, rows.size());
}

}  // namespace warpline
