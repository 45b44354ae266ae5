#include "validation/import/recording.hpp"

#include <set>

#include <fmt/core.h>

namespace warpline {
namespace {

constexpr std::size_t kMostGroups = 1'000'000;

/// To twelve digits, so that a mean times its launches gives the total again.
std::string in_microseconds(double seconds) { return fmt::format("{:.12g}", seconds / kMicro); }

Facts cells_of(const KernelGroup& group) {
  Facts cells = group.facts;
  cells.insert(cells.end(), {{"name", group.name}, {"launches", std::to_string(group.launches)}});
  if (group.launches_per_call > 1)
    cells.push_back({"launches_per_call", std::to_string(group.launches_per_call)});
  if (!group.seconds) return cells;
  cells.insert(cells.end(),
               {{"measured_us", in_microseconds(*group.seconds / real(group.launches))},
                {"total_us", in_microseconds(*group.seconds)}});
  if (group.launches > group.launches_per_call && group.shortest <= group.longest) {
    cells.insert(cells.end(), {{"min_us", in_microseconds(group.shortest)},
                               {"max_us", in_microseconds(group.longest)}});
  }
  return cells;
}

}  // namespace

void KernelGroup::add_call(double call_seconds) {
  launches += launches_per_call;
  seconds = seconds.value_or(0) + call_seconds;
  shortest = std::min(shortest, call_seconds);
  longest = std::max(longest, call_seconds);
}

void check_group_count(std::size_t groups) {
  if (groups > kMostGroups) throw InputError("it has over a million rows, which is the limit");
}

Recording with_other_gpus_named(Recording recording) {
  std::set<std::string_view> seen{""};
  for (const KernelGroup& group : recording.groups) {
    if (!seen.insert(group.device).second || !gpu_shelf().builtin_name(group.device).empty())
      continue;
    recording.warnings.push_back(
        "its GPU '" + group.device +
        "' is not built in, so the hw column is empty; give --hw a file that describes it");
  }
  return recording;
}

Table table_of(const Recording& recording, std::string source) {
  const std::vector<std::string> first{"name", "launches", "measured_us", "total_us", "op", "hw"};
  Table table{.source = std::move(source), .titles = first, .columns = first, .row_noun = "row"};
  const Names parameters = case_columns();
  for (const KernelGroup& group : recording.groups) {
    for (const Assignment& fact : group.facts) {
      if (contains(parameters, fact.name) && !table.find(fact.name)) table.add_column(fact.name);
    }
  }
  std::map<std::string, std::string> gpus;  // by device
  for (const KernelGroup& group : recording.groups) {
    const auto [gpu, is_new] = gpus.try_emplace(group.device);
    if (is_new) gpu->second = gpu_shelf().builtin_name(group.device);
    table.rows.push_back({table.rows.size() + 1, std::vector<std::string>(table.columns.size())});
    set_cell(table, table.rows.back(), {"hw", gpu->second});
    for (const Assignment& cell : cells_of(group)) set_cell(table, table.rows.back(), cell);
  }
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const std::string& device = recording.groups[row].device;
    if (!device.empty()) set_cell(table, table.rows[row], {"device", device});
  }
  return table;
}

Names devices_in(const Table& table) {
  std::set<std::string_view> devices;
  for (const TableRow& row : table.rows) devices.insert(cell_of(table, row, "device"));
  devices.erase("");
  return {devices.begin(), devices.end()};
}

bool is_recording(const Table& table) { return table.find("launches") && table.find("op"); }

bool is_unmatched(const Table& table, const TableRow& row) {
  return is_recording(table) && cell_of(table, row, "op").empty();
}

Count count_in(const Table& table, const TableRow& row, std::string_view column) {
  const std::string_view cell = cell_of(table, row, column);
  if (cell.empty()) return 1;
  return at_place(table.place(row), [&] {
    const FieldInfo field{std::string(column), "", Kind::count, between(1, 1e15)};
    return std::get<Count>(field.parse(table.plain_number(cell, true)));
  });
}

double quantity_in(const Table& table, const TableRow& row, std::string_view column) {
  const FieldInfo field{std::string(column), "", Kind::quantity};
  return as_number(field.parse(table.plain_number(cell_of(table, row, column), false)));
}

void set_cell(Table& table, TableRow& row, const Assignment& fact) {
  if (!table.find(fact.name)) table.add_column(fact.name);
  row.cells[*table.find(fact.name)] = fact.text;
}

}  // namespace warpline
