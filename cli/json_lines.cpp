#include "cli/json_lines.hpp"

#include <istream>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "cli/views/answer.hpp"
#include "cli/views/json.hpp"

namespace warpline {
namespace {

/// Adds the line to `table`, with a column for each new key.
void add_row(Table& table, std::size_t line, const std::vector<JsonMember>& members) {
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

std::vector<JsonMember> members_of(std::string_view text, const Table& table, std::size_t line) {
  return at_place(table.place({line}), [&] { return parse_json_object(text); });
}

bool is_answer_list(std::string_view name) {
  return name == "unused" || contains(answer_lists(), name);
}

/// The keys that had no effect, as JSON strings.
std::string unused(const Table& table, const Columns& answered) {
  std::string text;
  for (const std::string& column : table.columns) {
    if (contains(answered, column) || is_answer_list(column) || is_setting(column)) continue;
    if (!text.empty()) text += ", ";
    append_json(text, column);
  }
  return text;
}

/// The line's own members that the answer lacks, such as an `id`, each with a comma after it.
std::string echo(const std::vector<JsonMember>& members, const Columns& answered) {
  std::string text;
  for (const JsonMember& member : members) {
    const std::string column = canonical_name(member.name);
    if (contains(answered, column) || is_answer_list(column)) continue;
    append_json(text, member.name);
    text += fmt::format(": {}, ", member.json);
  }
  return text;
}

}  // namespace

bool is_json_lines(std::string_view text) { return trim(text).starts_with('{'); }

Table parse_json_lines(std::string_view text, std::string source) {
  Table table{std::move(source)};
  std::size_t line = 0;
  for (const std::string_view object : split(text, '\n')) {
    ++line;
    if (!object.empty()) add_row(table, line, members_of(object, table, line));
  }
  apply_column_aliases(table);
  return table;
}

LineServer::LineServer(Overrides overrides, std::string source, Output& output,
                       const Console& console)
    : reader_(std::move(overrides)),
      source_(std::move(source)),
      output_(output),
      console_(console) {}

void LineServer::serve(std::istream& lines) {
  for (std::string line; std::getline(lines, line);) {
    ++line_;
    if (!trim(line).empty()) output_.write(answer(line));
  }
}

void LineServer::report_failures() const {
  if (failures_ == 0) return;
  throw InputError(
      failures_ == 1 ? first_failure_
                     : fmt::format("{} lines failed; the first is {}", failures_, first_failure_));
}

void LineServer::warn_once(const Table& table) {
  const auto is_checked = [&](const std::string& name) { return contains(checked_columns_, name); };
  if (std::ranges::all_of(table.columns, is_checked)) return;
  checked_columns_.insert(checked_columns_.end(), table.columns.begin(), table.columns.end());
  for (const std::string& warning : CaseReader::suspect_columns(table)) console_.warn(warning);
}

std::string LineServer::answer(std::string_view line) {
  Table table{source_};
  std::vector<JsonMember> members;
  try {
    members =
        members_of(at_place(table.place({line_}), [&] { return decode_text(line); }), table, line_);
    add_row(table, line_, members);
    apply_column_aliases(table);
    warn_once(table);
    reader_.forget_files();  // the sender may have rewritten one
    const BoundCase bound = reader_.read(table, table.rows.front());
    const Prediction prediction = at_place(table.place(table.rows.front()),
                                           [&] { return predict(bound.item, *bound.platform); });
    ResultRow row(operation_of(bound.item), {});
    row.set_inputs(bound.item, *bound.platform);
    row.set_results(bound.item, prediction, *bound.platform);
    return fmt::format("{{{}\"unused\": [{}], {}}}\n", echo(members, row.columns()),
                       unused(table, row.columns()),
                       answer_members(row, bound.item, prediction, *bound.platform));
  } catch (const InputError& error) {
    if (failures_++ == 0) first_failure_ = error.what();
    const Columns columns{"time_us", "limiter", "error"};
    std::string text = "{" + echo(members, columns);
    append_json_members(text, columns, Cells{{}, {}, std::string_view(error.what())});
    return text + "}\n";
  }
}

}  // namespace warpline
