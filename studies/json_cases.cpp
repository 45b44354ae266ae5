#include "studies/json_cases.hpp"

#include <fmt/core.h>

#include "workloads/case_table.hpp"

namespace warpline {
void add_json_row(Table& table, std::size_t line, const std::vector<JsonMember>& members) {
  TableRow row{line, std::vector<std::string>(table.columns.size())};
  for (const JsonMember& member : members) {
    const std::string column = canonical_name(member.name);
    if (!table.find(column)) {
      table.columns.push_back(column);
      table.titles.push_back(member.name);
      for (TableRow& earlier : table.rows) earlier.cells.emplace_back();
      row.cells.emplace_back();
    }
    std::string& cell = row.cells[*table.find(column)];
    if (!cell.empty())
      throw InputError(fmt::format("{}: '{}' is given twice", table.place(row), column));
    cell = trim(member.text);
  }
  table.rows.push_back(std::move(row));
}

bool is_json_lines(std::string_view text) { return trim(text).starts_with('{'); }

Table parse_json_lines(std::string_view text, std::string source) {
  Table table{std::move(source)};
  std::size_t line = 0;
  for (const std::string_view object : split(text, '\n')) {
    ++line;
    if (object.empty()) continue;
    add_json_row(table, line,
                 at_place(table.place({line}), [&] { return parse_json_object(object); }));
  }
  apply_column_aliases(table);
  return table;
}

}  // namespace warpline
