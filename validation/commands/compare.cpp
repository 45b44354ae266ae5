// `compare`: reads what `predict` reads, and hands its cases to studies/compare/.
#include "studies/compare/compare.hpp"

#include <fmt/core.h>

#include "studies/options.hpp"
#include "studies/question.hpp"
#include "validation/commands/commands.hpp"
#include "validation/commands/recording_rows.hpp"

namespace warpline {
namespace {

std::vector<comparison::ProfiledRow> profiled_rows(const Table& profile) {
  std::vector<comparison::ProfiledRow> rows;
  for (const TableRow& row : profile.rows) {
    const double launches = real(count_in(profile, row, "launches"));
    const double mean_us =
        cell_of(profile, row, "measured_us").empty() ? 0 : at_place(profile.place(row), [&] {
          return quantity_in(profile, row, "measured_us");
        });
    rows.push_back({launches / real(count_in(profile, row, "launches_per_call")),
                    launches * mean_us * kMicro, !is_unmatched(profile, row),
                    short_name(cell_of(profile, row, "name"))});
  }
  if (std::ranges::none_of(rows, &comparison::ProfiledRow::has_case))
    throw InputError(fmt::format("{}: {}", profile.source, kNoCaseMatches));
  return rows;
}

Answer run_compare(const Arguments& arguments, const Context& context) {
  const auto table = shared(CaseInput(arguments.all("file").front(), context).table(arguments));
  if (is_recording(*table)) {
    return comparison::compare(table, profiled_rows(*table), overrides_for(*table, arguments),
                               arguments, context);
  }
  context.warn_of(warnings_of_columns(CaseReader(row_overrides(arguments)), *table));
  return comparison::compare(table, {}, row_overrides(arguments), arguments, context);
}

}  // namespace

Command compare_command() {
  Command command{
      .name = "compare",
      .summary =
          "Compare a weighted mix of cases, or a profile, on a base GPU and on candidates; or rank "
          "the hardware values for it",
      .examples =
          {"compare examples/decode_mix.csv --hw h100 --try hw=b200 --try dram.bandwidth=2x",
           "compare examples/fleet.csv --hw h200 --price 3 --try 'hw=b200;price=5'",
           "compare trace.json.gz --hw h100 --sensitivity"},
      .options = {{"file",
                   "what predict reads, with an optional weight column; - for standard input",
                   "FILE", Arity::positional}}};
  add_hardware_options(command, ": the base (default the one GPU that the file names)");
  comparison::add_compare_options(command);
  add_attach_options(command);
  for (const StudyInfo& info : studies()) add_parameter_options(command, info);
  command.prints = Command::Prints::by_extension;
  command.run = run_compare;
  return command;
}

}  // namespace warpline
