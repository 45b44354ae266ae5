#include "studies/compare/mix.hpp"

#include <unordered_map>

#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "studies/compare/work.hpp"
#include "studies/question.hpp"
#include "workloads/kernels/user/columns.hpp"

namespace warpline::comparison {
namespace {

constexpr std::size_t kLongestLabel = 72;

std::string shortened(std::string_view text) {
  if (text.size() <= kLongestLabel) return std::string(text);
  std::size_t end = kLongestLabel - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U)
    --end;  // do not cut a UTF-8 character
  return std::string(text.substr(0, end)) + "...";
}

double weight_in(const Table& table, const TableRow& row) {
  static const FieldInfo field{"weight", "", Kind::quantity};
  const std::string_view cell = cell_of(table, row, field.name);
  if (cell.empty()) return 1;
  return at_place(table.place(row), [&] {
    // A weight may be a count or a share. In a file with semicolons, "1.000" could be either.
    const bool may_be_count = table.separator == ';' && cell.ends_with(".000");
    return as_number(
        field.parse(at_key(field.name, [&] { return table.plain_number(cell, may_be_count); })));
  });
}

/// Whether a row's answer can depend on the column. `hw` does not count, as the base replaces it.
bool shapes_the_work(const std::string& column) {
  if (column == "name") return false;
  if (column == "op" || column == "beside" || is_setting(column)) return true;
  return std::ranges::any_of(studies(), [&](const StudyInfo& info) {
    return std::ranges::any_of(info.parameters, [&](const FieldInfo* field) {
      return column == field->name ||
             column == field->name + std::string(column_suffix(field->rule.unit));
    });
  });
}

void require_some_weight(const Mix& mix) {
  if (std::ranges::any_of(mix.jobs, [](const Job& job) { return job.weight > 0; })) return;
  throw InputError(fmt::format("{}: weight is '0' in every row{}, so there is nothing to compare",
                               mix.table->source, mix.is_profile ? " that has a model" : ""),
                   "weight");
}

}  // namespace

std::string Mix::label(std::size_t row) const {
  const std::string_view name = cell(row, "name");
  const std::optional<std::size_t> job = items[row].job;
  if (!job) return items[row].kernel;
  // In a profile, the name is the kernel's, which says less than the description of the case.
  return shortened(is_profile || name.empty() ? jobs[*job].description : name);
}

double Mix::unmodelled_calls() const {
  double calls = 0;
  for (const Item& item : items) calls += item.job ? 0 : item.weight;
  return calls;
}

double Mix::unmodelled_seconds() const {
  double seconds = 0;
  for (const Item& item : items) seconds += item.job ? 0 : item.profiled_seconds;
  return seconds;
}

double Mix::unmodelled_share() const {
  double seconds = 0;
  for (const Item& item : items) seconds += item.profiled_seconds;
  return seconds > 0 ? unmodelled_seconds() / seconds : 0;
}

void Mix::unmodel(const std::vector<bool>& is_refused) {
  for (Item& item : items) {
    if (!item.job || !is_refused[*item.job]) continue;
    jobs[*item.job].weight = 0;
    item.job.reset();
  }
  require_some_weight(*this);
}

Mix mix_of(std::shared_ptr<const Table> table, std::span<const ProfiledRow> profile,
           const Overrides& overrides) {
  Mix mix{.table = std::move(table), .is_profile = !profile.empty()};
  const Table& rows = *mix.table;
  if (rows.rows.empty()) throw InputError(rows.source + ": there is no case to compare");
  std::vector<std::size_t> columns;
  const std::vector<std::string> sizes = size_columns(rows);
  for (std::size_t i = 0; i < rows.columns.size(); ++i) {
    if (shapes_the_work(rows.columns[i]) || contains(sizes, rows.columns[i])) columns.push_back(i);
  }

  CaseReader reader(overrides);
  std::unordered_map<std::string, std::size_t> job_of_cells;
  for (std::size_t i = 0; i < rows.rows.size(); ++i) {
    InterruptCheck::poll();
    const TableRow& row = rows.rows[i];
    Item& item = mix.items.emplace_back(Item{weight_in(rows, row)});
    if (mix.is_profile) {
      item.profiled_seconds = item.weight * profile[i].seconds;
      item.weight *= profile[i].calls;
      item.kernel = profile[i].kernel;
      if (!profile[i].has_case) continue;
    }
    std::string cells;
    for (const std::size_t column : columns) cells.append(row.cells[column]).push_back('\0');
    if (!unread_cells(reader, rows, row).empty()) cells += "partly read";
    const auto [found, is_new] = job_of_cells.try_emplace(std::move(cells), mix.jobs.size());
    if (is_new) {
      const Work work = read_work(reader, rows, row);
      mix.jobs.push_back({i, 0, work.op, describe(work)});
    }
    item.job = found->second;
    mix.jobs[found->second].weight += item.weight;
  }
  require_some_weight(mix);
  return mix;
}

}  // namespace warpline::comparison
