// Cases that a user gives to a profile's kernels, by their names.
#include <fmt/core.h>

#include "validation/counted_rows.hpp"
#include "validation/import/recording.hpp"
#include "workloads/kernels/counted/resources.hpp"

namespace warpline {
namespace {

bool fits(std::string_view text, const std::string& name) {
  std::size_t at = 0;
  for (const std::string_view part : split(text, '*')) {
    at = name.find(part, at);
    if (at == std::string::npos) return false;
    at += part.size();
  }
  return true;
}

struct Pattern {
  const TableRow* row = nullptr;
  std::string text;
  std::string grid;
  Facts facts;
  bool used = false;
};

Pattern pattern_of(const Table& cases, const TableRow& row) {
  Pattern pattern{&row, lowercase(cell_of(cases, row, "kernel")),
                  lowercase(cell_of(cases, row, "grid"))};
  if (pattern.text.empty()) throw InputError("kernel is missing: give a part of the kernel's name");
  const Case item = CaseReader({}).read_case(cases, row);
  const Operation& operation = operation_of(item);
  pattern.facts.push_back({"op", std::string(operation.name)});
  if (const std::string_view hw = cell_of(cases, row, "hw"); !hw.empty())
    pattern.facts.push_back({"hw", std::string(hw)});
  for (const auto& field : operation.parameters.fields()) {
    if (field.name != "name" && !cell_of(cases, row, field.name).empty())
      pattern.facts.push_back({field.name, field.format(field.get(item))});
  }
  return pattern;
}

/// Drops the many profiled_* columns once no row is a `counters` case any more.
void drop_unused_counter_columns(Table& profile) {
  const auto is_counted = [&](const TableRow& row) { return is_counted_row(profile, row); };
  if (std::ranges::any_of(profile.rows, is_counted)) return;
  for (std::size_t i = profile.columns.size(); i-- > 0;) {
    if (profile.columns[i].starts_with(kProfiledPrefix)) profile.erase_column(i);
  }
}

}  // namespace

std::vector<std::string> attach_cases(Table& profile, const Table& cases) {
  std::vector<Pattern> patterns;
  patterns.reserve(cases.rows.size());
  for (const TableRow& row : cases.rows)
    patterns.push_back(at_place(cases.place(row), [&] { return pattern_of(cases, row); }));
  Names replaced = case_columns();
  for (const char* kept : {"name", "hw", "locked_mhz", "sustained"}) std::erase(replaced, kept);
  replaced.insert(replaced.end(), {"chosen_on", "case_from", "assumed", "split_layout"});
  for (TableRow& row : profile.rows) {
    const std::string name = lowercase(cell_of(profile, row, "name"));
    const auto pattern = std::ranges::find_if(patterns, [&](const Pattern& one) {
      return fits(one.text, name) &&
             (one.grid.empty() || one.grid == cell_of(profile, row, "grid"));
    });
    if (pattern == patterns.end()) continue;
    pattern->used = true;
    // Counters that are given add to those that were collected.
    const bool adds = is_counted_row(profile, row) && pattern->facts.front().text == "counters";
    for (std::size_t i = 0; !adds && i < row.cells.size(); ++i) {
      if (contains(replaced, profile.columns[i])) row.cells[i].clear();
    }
    for (const Assignment& fact : pattern->facts) set_cell(profile, row, fact);
  }
  drop_unused_counter_columns(profile);
  std::vector<std::string> warnings;
  for (const Pattern& pattern : patterns) {
    if (pattern.used) continue;
    const std::string place = cases.place(*pattern.row);
    warnings.push_back(fmt::format("{}{}no kernel of {} has '{}' in its name{}", place,
                                   place.empty() ? "" : ": ", profile.source,
                                   cell_of(cases, *pattern.row, "kernel"),
                                   pattern.grid.empty() ? "" : " and the grid " + pattern.grid));
  }
  if (!patterns.empty() && warnings.size() == patterns.size()) throw InputError(warnings.front());
  return warnings;
}

}  // namespace warpline
