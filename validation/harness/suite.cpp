#include "validation/harness/suite.hpp"

#include <ostream>

#include <fmt/core.h>

#include "base/cell.hpp"
#include "validation/counted_rows.hpp"
#include "validation/harness/journal.hpp"
#include "validation/harness/loops.hpp"
#include "validation/harness/power.hpp"
#include "validation/import/recording.hpp"
#include "validation/measurements.hpp"

namespace warpline {
namespace {

Names result_columns(bool with_power) {
  Names all{"outcome"};
  all.insert(all.end(), timing_columns().begin(), timing_columns().end());
  if (with_power) all.insert(all.end(), power_columns().begin(), power_columns().end());
  for (const Counter& counter : counters()) all.push_back(counter.column);
  all.insert(all.end(), {"device", "versions", "reason"});
  return all;
}

/// Whether the column holds results from another run or from a profile.
bool is_stale(const std::string& column) {
  static const Names others{
      "measured_tflops", "launches", "launches_per_call", "total_us", "min_us", "max_us", "grid"};
  return contains(result_columns(true), column) || contains(measured_columns(), column) ||
         contains(others, column);
}

/// On one line, whatever the cells hold.
std::string csv_row(std::vector<std::string> texts) {
  std::ranges::transform(texts, texts.begin(), printable);
  std::string row;
  append_csv_row(row, std::vector<Cell>(texts.begin(), texts.end()));
  return row;
}

std::string what_if_in(const Table& table, const TableRow& row) {
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (is_setting(table.columns[i]) && !row.cells[i].empty())
      return fmt::format("{} changes the hardware", table.columns[i]);
  }
  return {};
}

struct Outcome {
  std::string status;
  Facts facts;
  std::string reason;
  bool is_last = false;
};

Outcome attempt(Measurer& measurer, const HarnessJob& job) {
  try {
    return {"measured", measurer.measure(job)};
  } catch (const Unsupported& refusal) {
    return {"skipped", {}, refusal.what()};
  } catch (const DeviceLost& error) {
    return {"failed", {}, error.what(), true};
  } catch (const MeasureError& error) {
    return {"failed", {}, error.what()};
  }
}

std::vector<std::string> result_cells(Outcome outcome, const Card& card, const Names& columns) {
  Facts& facts = outcome.facts;
  facts.insert(facts.end(), {{"outcome", outcome.status},
                             {"device", card.name},
                             {"versions", card.versions},
                             {"reason", outcome.reason}});
  std::vector<std::string> cells;
  for (const std::string_view column : columns) {
    const auto fact = std::ranges::find(facts, column, &Assignment::name);
    cells.push_back(fact == facts.end() ? "" : fact->text);
  }
  return cells;
}

}  // namespace

Suite::Suite(Table cases) : table_(std::move(cases)) {
  unmatch_counted_rows(table_);
  std::erase_if(table_.rows, [&](const TableRow& row) { return is_unmatched(table_, row); });
  if (table_.rows.empty()) throw InputError(table_.source + ": there are no cases");
  for (const TableRow& row : table_.rows) jobs_.push_back(job_in(table_, row));
  for (std::size_t i = table_.columns.size(); i-- > 0;) {
    if (is_stale(table_.columns[i])) table_.erase_column(i);
  }
  const auto need = [&](const std::string& column) {
    if (!table_.find(column)) table_.add_column(column);
  };
  need("op");
  need("hw");
  for (const HarnessJob& job : jobs_) {
    for (const Assignment& setting : harness_settings(job.item)) need(setting.name);
  }
}

std::vector<std::string> Suite::input_cells(std::size_t row, const std::string& hw,
                                            bool runs) const {
  const auto& [item, beside] = jobs_[row];
  std::vector<std::string> cells = table_.rows[row].cells;
  const auto cell = [&](std::string_view column) -> std::string& {
    return cells[*table_.find(column)];
  };
  for (const auto& field : operation_of(item).parameters.fields()) {
    if (table_.find(field.name) && !cell(field.name).empty())
      cell(field.name) = field.format(field.get(item));
  }
  cell("op") = operation_of(item).name;
  cell("hw") = hw;
  if (!runs) return cells;
  for (const Assignment& setting : harness_settings(item)) cell(setting.name) = setting.text;
  for (const Assignment& setting : beside ? harness_settings(*beside) : Facts())
    cell("beside") += fmt::format(" {}={}", setting.name, setting.text);
  return cells;
}

Tally Suite::run(Bench& bench, const SuiteOptions& options, std::ostream& out,
                 std::ostream& log) const {
  const Card& card = bench.card();
  const std::string_view builtin = gpu_shelf().builtin_name(card.name);
  const std::string hw = !options.hw.empty() ? options.hw
                         : builtin.empty()   ? card.name
                                             : std::string(builtin);
  std::vector<std::string> header = table_.columns;
  const Names columns = result_columns(
      std::ranges::any_of(jobs_, [](const HarnessJob& job) { return job.item.run.sustained; }));
  header.insert(header.end(), columns.begin(), columns.end());
  Journal journal(options.output, options.resume, csv_row(header), out);
  Measurer measurer(bench, options.counters);
  Tally tally;
  for (std::size_t row = 0; row < jobs_.size(); ++row) {
    std::string reason = what_if_in(table_, table_.rows[row]);
    if (reason.empty()) reason = skip_reason(jobs_[row], card);
    std::string start = csv_row(input_cells(row, hw, reason.empty()));
    start.back() = ',';
    if (journal.take_earlier(start + "measured,") || journal.take_earlier(start + "skipped,")) {
      ++tally.resumed;
      continue;
    }
    const bool counted_before = measurer.denial().empty();
    const Outcome outcome =
        reason.empty() ? attempt(measurer, jobs_[row]) : Outcome{"skipped", {}, reason};
    const std::vector<std::string> results = result_cells(outcome, card, columns);
    journal.append(start + csv_row(results));
    ++(outcome.status == "measured"  ? tally.measured
       : outcome.status == "skipped" ? tally.skipped
                                     : tally.failed);
    if (counted_before && !measurer.denial().empty())
      log << "warpline-measure: counters are unavailable, and timing goes on: " << measurer.denial()
          << '\n';
    const Case& item = jobs_[row].item;
    log << printable(fmt::format(
               "[{}/{}] {}: {}", row + 1, jobs_.size(), operation_of(item).describe_problem(item),
               outcome.reason.empty() ? results[1] + " us"
                                      : outcome.status + ", as " + outcome.reason))
        << '\n';
    if (outcome.is_last) break;
  }
  return tally;
}

}  // namespace warpline
