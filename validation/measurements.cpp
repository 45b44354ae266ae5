#include "validation/measurements.hpp"

#include <fmt/core.h>

#include "validation/import/recording.hpp"
#include "validation/time_column.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_figure_files();

namespace {

constexpr std::uint64_t kHeldOutOneIn = 5;

/// Reads the row's time, or works it out from the row's rate if it has no time.
double measured_seconds(const Table& table, const TableRow& row, std::string_view column,
                        const BoundCase& bound) {
  if (cell_of(table, row, column).empty()) column = kRateColumn;
  const std::string number =
      at_place(column, [&] { return table.plain_number(cell_of(table, row, column), false); });
  if (column == kRateColumn) {
    const double rate = as_number(
        FieldInfo{std::string(column), "", Kind::quantity, between(1e-12, 1e9)}.parse(number));
    const double flop = predict(bound.item, *bound.platform).lowered.roofline.flop;
    if (flop == 0)
      throw InputError(fmt::format("{} is given for an operation with no FLOPs", column));
    return flop / (rate * kTera);
  }
  const std::string_view unit = time_unit_of(column);
  const FieldInfo field{std::string(column), "", Kind::quantity,
                        between(1e-12, 1e9, Dimension::duration)};
  const std::string text = parse_number(number) ? fmt::format("{} {}", number, unit) : number;
  return std::get<double>(field.parse(text));
}

/// Serving runs and training steps get here if their file could not be recognised by its start.
void require_kernels(const Table& table) {
  for (const char* of_runs : {"measured_tpot_ms", "measured_ttft_ms", "measured_step_ms"}) {
    if (!table.find(of_runs)) continue;
    throw InputError(
        fmt::format("{}: it has {}; give serving runs or training steps without kernels, in a file "
                    "that is not compressed or piped",
                    table.source, of_runs));
  }
  const auto has = [&](std::string_view column) { return table.find(column).has_value(); };
  if (has("model") && has("seq_len") && !has("op") && !has("heads") && !has("m"))
    throw InputError(table.source +
                     ": training steps need their time in a column measured_step_ms");
}

Measurement measurement_in(const Table& table, const TableRow& row, const TimeColumn& time,
                           BoundCase bound) {
  Measurement measured{std::move(bound), 0, table.place(row)};
  const double launches = real(count_in(table, row, "launches_per_call"));
  const bool is_total = !time.calls.empty() && !cell_of(table, row, time.name).empty();
  if (is_total && cell_of(table, row, time.calls).empty()) {
    throw InputError(
        fmt::format("{}: {} is a total, and {} is empty", measured.place, time.name, time.calls));
  }
  const double calls = is_total ? real(count_in(table, row, time.calls)) : 1;
  at_place(measured.place, [&] {
    measured.seconds = launches * measured_seconds(table, row, time.name, measured) / calls;
    measured.readings = readings_in(table, row);
  });
  return measured;
}

/// Why the model cannot run it; empty if it can.
std::string refusal_of(const BoundCase& bound) {
  try {
    predict(bound);
    return {};
  } catch (const InputError& error) {
    return error.what();
  }
}

/// Whether a `counters` case is predicted from the same measured time that it would be scored
/// against. A profile's rows always are. A file of cases may instead hold the same kernel's time on
/// another GPU.
bool is_own_anchor(const Table& table, const BoundCase& bound) {
  const auto* launch = std::get_if<CountedKernel>(&bound.item.problem);
  if (launch == nullptr) return false;
  const std::string& gpu = launch->profiled_on;
  const auto& lineage = bound.platform->loaded_file().lineage;
  return is_recording(table) || gpu.empty() || gpu == bound.platform->name() ||
         contains(lineage, gpu_shelf().builtin_name(gpu));
}

/// The values in the hw column that name the nearest ancestor of `hw` found there.
Names gpus_taken(const Table& table, const std::string& hw) {
  Names spellings;
  for (const TableRow& row : table.rows) {
    const std::string_view cell = cell_of(table, row, "hw");
    if (!contains(spellings, cell)) spellings.push_back(cell);
  }
  if (hw.empty()) return spellings;
  Names taken{"", hw};
  for (const std::string& ancestor : at_place("hw", [&] { return load_gpu(hw).lineage; })) {
    std::ranges::copy_if(spellings, std::back_inserter(taken), [&](std::string_view cell) {
      return cell == ancestor || gpu_shelf().builtin_name(cell) == ancestor;
    });
    if (taken.size() > 2) break;
  }
  return taken;
}

}  // namespace

const Names& measured_columns() {
  static const Names columns{"measured_us", "measured_ns", "measured_ms", "measured_s"};
  return columns;
}

double measured_seconds_in(const Table& table, const TableRow& row, const BoundCase& bound) {
  const auto is_filled = [&](std::string_view column) {
    return !cell_of(table, row, column).empty();
  };
  if (std::ranges::none_of(measured_columns(), is_filled) && !is_filled(kRateColumn)) return 0;
  return measurement_in(table, row, time_column(table), bound).seconds;
}

void read_measurements(const Table& table, const Overrides& overrides, Measurements& into) {
  require_kernels(table);
  const TimeColumn time = time_column(table);
  const std::string_view column = time.name;
  if (!time.doubt.empty()) into.warnings.push_back(time.doubt);
  CaseReader reader(overrides);
  if (!is_recording(table)) {
    Names counted_columns;
    for (const Counter& counter : counters()) counted_columns.push_back(counter.column);
    std::ranges::move(reader.column_warnings(table, counted_columns),
                      std::back_inserter(into.warnings));
  }

  const Names taken = gpus_taken(table, overrides.hw);
  std::vector<const TableRow*> untimed;
  Count unmatched = 0;
  Count anchored = 0;
  for (const TableRow& row : table.rows) {
    if (is_unmatched(table, row)) {
      unmatched += count_in(table, row, "launches");
    } else if (!contains(taken, cell_of(table, row, "hw"))) {
      continue;
    } else if (cell_of(table, row, column).empty() && cell_of(table, row, kRateColumn).empty()) {
      untimed.push_back(&row);
    } else {
      BoundCase bound = reader.read(table, row);
      if (is_own_anchor(table, bound)) {
        ++anchored;
        continue;
      }
      if (const std::string why = is_recording(table) ? refusal_of(bound) : ""; !why.empty()) {
        into.warnings.push_back(fmt::format("{}: left out: {}", table.place(row), why));
        continue;
      }
      into.rows.push_back(measurement_in(table, row, time, std::move(bound)));
    }
  }
  if (unmatched > 0) {
    into.warnings.push_back(
        fmt::format("{}: left out {} that no case describes; --cases or --kernel attaches one",
                    table.source, counted(unmatched, "kernel")));
  }
  if (anchored > 0) {
    into.warnings.push_back(
        fmt::format("{}: left out {} of counters on the GPU whose measured time anchors them",
                    table.source, counted(anchored, "row")));
  }
  if (untimed.empty()) return;
  into.warnings.push_back(fmt::format("{}: skipped {} with no {}, the first on {} {}", table.source,
                                      counted(std::ssize(untimed), "row"), column, table.row_noun,
                                      untimed[0]->line));
}

Measurements published_figures(const Overrides& overrides) {
  const EmbeddedFile& file = builtin_figure_files().front();
  const Table table = parse_cases(file.text, std::string(file.path), measured_columns());
  Measurements figures;
  read_measurements(table, overrides, figures);
  for (Measurement& figure : figures.rows) {
    const auto is_its_row = [&](const TableRow& row) { return table.place(row) == figure.place; };
    figure.place = cell_of(table, *std::ranges::find_if(table.rows, is_its_row), "citation");
  }
  return figures;
}

bool is_held_out(const Case& item) {
  std::uint64_t hash = 0;
  for (const Count size : operation_of(item).sizes(item))
    hash = mix_bits(hash + static_cast<std::uint64_t>(size));
  return hash % kHeldOutOneIn == 0;
}

}  // namespace warpline
