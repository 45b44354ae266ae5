#include "validation/commands/recording_rows.hpp"

#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "studies/wording.hpp"
#include "validation/measurements.hpp"

namespace warpline {
namespace {

constexpr std::size_t kNameWidth = 60;

double number_at(const Table& table, const TableRow& row, std::string_view column) {
  return parse_number(table.plain_number(cell_of(table, row, column), false)).value_or(0);
}

std::string case_in(const Table& table, const TableRow& row) {
  if (is_unmatched(table, row)) return std::string(cell_of(table, row, "operator"));
  return at_place(table.place(row), [&] {
    const Case item = CaseReader({}).read_case(table, row);
    return operation_of(item).describe_problem(item);
  });
}

/// As text, it lists the modelled kernels and then the longest few unmodelled ones. An HTML page
/// charts the modelled kernels, so there it lists only the unmodelled ones.
Rows replay_table(const Table& table, const Replay& replay, bool for_page) {
  constexpr int kMostUnmodelled = 5;
  std::vector<const ReplayedRow*> order;
  for (const ReplayedRow& row : replay.rows) {
    if (!for_page || !row.prediction) order.push_back(&row);
  }
  std::ranges::stable_sort(order, std::greater(), [](const ReplayedRow* row) {
    return std::pair(row->prediction != nullptr, row->measured_seconds);
  });
  Rows rows(words_of("case operator kernel calls measured_us time_us limiter share_pct"));
  int unmodelled = 0;
  for (const ReplayedRow* row : order) {
    const auto& prediction = row->prediction;
    if (!for_page && !prediction && ++unmodelled > kMostUnmodelled) break;
    const std::string_view owner = cell_of(table, *row->row, "operator");
    const std::string kernel = short_name(cell_of(table, *row->row, "name"));
    const bool timed = row->measured_seconds > 0;
    rows.add({prediction ? described(row->bound)
                         : "not modelled: " + (owner.empty() ? kernel : short_name(owner)),
              owner, kernel, figure(row->calls),
              timed ? Cell(microseconds(row->measured_seconds / row->calls)) : Cell(),
              prediction ? Cell(microseconds(prediction->estimate.seconds)) : Cell(),
              prediction ? Cell(name(prediction->estimate.limiter())) : Cell(),
              timed ? Cell(percent(row->measured_seconds / replay.measured_seconds)) : Cell()});
  }
  return rows.select(words_of(for_page ? "operator kernel calls measured_us share_pct"
                                       : "case calls measured_us time_us limiter share_pct"));
}

/// A profile may list one case many times, and a page draws it once, with all of its calls.
void merge_repeats(std::vector<Analysed>& operations) {
  std::map<std::tuple<std::string, std::string, double, bool>, std::size_t> places;
  std::vector<Analysed> merged;
  for (Analysed& one : operations) {
    const auto [place, is_new] = places.try_emplace(
        {one.name, one.impl, one.estimate.seconds, one.measured_seconds > 0}, merged.size());
    if (is_new) {
      merged.push_back(std::move(one));
      continue;
    }
    Analysed& first = merged[place->second];
    first.calls += one.calls;
    if (first.calls > 0)
      first.measured_seconds +=
          (one.measured_seconds - first.measured_seconds) * one.calls / first.calls;
  }
  operations = std::move(merged);
}

}  // namespace

std::string short_name(std::string_view name) {
  std::string text(name.substr(0, 8 * kNameWidth));
  for (const std::string_view noise : {"void ", "at::native::", "at::", "(anonymous namespace)::",
                                       "<unnamed>::", "cutlass::", "c10::"}) {
    for (std::size_t at = 0; (at = text.find(noise, at)) != std::string::npos;)
      text.erase(at, noise.size());
  }
  if (text.size() <= kNameWidth) return text;
  std::size_t end = kNameWidth - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U)
    --end;  // do not split a UTF-8 character
  return text.substr(0, end) + "...";
}

Cell recording_cell(const Table& table, const TableRow& row, std::size_t column) {
  const std::string_view text = row.cells[column];
  if (text.empty()) return {};
  if (contains(Names{"name", "operator", "device", "grid"}, table.columns[column])) return text;
  if (text == "true" || text == "false") return text == "true";
  const auto number =
      parse_number(table.separator == ',' ? std::string(text) : table.plain_number(text, false));
  return number ? Cell(Number{*number}) : Cell(text);
}

void explain_recording(const Table& table, Explanation& out) {
  const auto total_us = [&](const TableRow* row) {
    return number_at(table, *row, "measured_us") * real(count_in(table, *row, "launches"));
  };
  std::vector<const TableRow*> order;
  double all_us = 0;
  Count launches = 0;
  for (const TableRow& row : table.rows) {
    order.push_back(&row);
    all_us += total_us(&row);
    launches += count_in(table, row, "launches");
  }
  const bool is_sweep = table.find("busbw_gb_per_s").has_value();  // its rows are not summed
  if (!is_sweep) std::ranges::stable_sort(order, std::greater(), total_us);
  Rows rows({"name", "launches", "measured_us", "share_pct", "case"});
  for (const TableRow* row : order) {
    const bool timed = !cell_of(table, *row, "measured_us").empty();
    rows.add({short_name(cell_of(table, *row, "name")), count_in(table, *row, "launches"),
              timed ? Cell(Number{number_at(table, *row, "measured_us")}) : Cell(),
              all_us > 0 && !is_sweep ? Cell(percent(total_us(row) / all_us)) : Cell(),
              case_in(table, *row)});
  }
  out.add("", rows);
  if (is_sweep || table.rows.empty()) return;
  const std::string device = join(devices_in(table), " and ");
  out.passages.push_back({fmt::format(
      "{}{}{}. --format csv has the whole names, and the cases as columns.",
      counted(launches, "kernel"), all_us > 0 ? " in " + shown_time(all_us * kMicro) : "",
      device.empty() ? "" : " on " + device)});
}

double measured_here(const Table& table, const TableRow& row, const BoundCase& bound,
                     const Overrides& overrides) {
  for (const auto& [name, text] : overrides.parameters) {
    const std::string_view cell = cell_of(table, row, name);
    if (name != "name" && !cell.empty() && lowercase(cell) != lowercase(text)) return 0;
  }
  const std::string_view there = cell_of(table, row, "hw");
  const GpuFile& here = bound.platform->file();
  const bool same = there.empty() || there == bound.platform->name() ||
                    contains(here.lineage, there) ||
                    contains(here.lineage, gpu_shelf().builtin_name(there));
  return same && bound.platform->changes().empty() ? measured_seconds_in(table, row, bound) : 0;
}

void explain_replay(const Table& table, const Replay& replay, const Overrides& overrides,
                    Explanation& out) {
  if (!out.for_page) {
    out.add("", replay_table(table, replay, false));
    return out.passages.push_back({replay_summary(replay)});
  }
  out.title = std::filesystem::path(table.source).filename();
  out.summary = {replay_summary(replay)};
  for (const ReplayedRow& row : replay.rows) {
    if (!row.prediction) continue;
    file_under_gpu(out.analyses, {row.bound, "", row.calls,
                                  measured_here(table, *row.row, row.bound, overrides)});
  }
  if (out.analyses.empty()) throw InputError(table.source + ": there is no case to draw");
  const Rows rest = replay_table(table, replay, true);
  for (Analysis& analysis : out.analyses) {
    merge_repeats(analysis.operations);
    analysis.is_partial = !rest.empty();
    analysis.complete();
  }
  if (!rest.empty())
    out.exhibits = {{"Not modelled", "Shares are of all of the profile's kernels.", shared(rest)}};
}

Rows recording_rows(const Table& table) {
  Rows rows(table.columns);
  Cells cells(table.columns.size());
  for (const TableRow& row : table.rows) {
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = recording_cell(table, row, i);
    rows.add(cells);
  }
  return rows;
}

std::string replay_summary(const Replay& replay) {
  Names gpus;
  for (const ReplayedRow& row : replay.rows) {
    if (row.bound.platform && !contains(gpus, row.bound.platform->name()))
      gpus.emplace_back(row.bound.platform->name());
  }
  const std::string predicted =
      fmt::format("would take {} on {}", shown_time(replay.predicted_seconds), join(gpus, " and "));
  if (replay.measured_seconds == 0)
    return fmt::format("The kernels that are modelled {}.", predicted);
  const double rest = replay.measured_seconds - replay.modelled_seconds;
  std::string text = fmt::format(
      "The kernels took {}. Those that are modelled took {}, and {}. {:.1f}% of the time could "
      "not be modelled",
      shown_time(replay.measured_seconds), shown_time(replay.modelled_seconds), predicted,
      kPercent * rest / replay.measured_seconds);
  if (rest > 0)
    text += "; if that part stays as it was, the whole takes " +
            shown_time(replay.predicted_seconds + rest);
  return text + ". The gaps between kernels are not counted.";
}

}  // namespace warpline
