// `predict`: a file of cases, or a profile.
#include <filesystem>

#include <fmt/core.h>

#include "studies/kernel.hpp"
#include "studies/options.hpp"
#include "studies/wording.hpp"
#include "validation/commands/commands.hpp"
#include "validation/commands/echo_rows.hpp"
#include "validation/commands/recording_rows.hpp"
#include "validation/commands/step_rows.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostDrawnCases = 1'000'000;
constexpr std::size_t kMostNotedRows = 100;

bool is_parameter(std::string_view name) {
  return std::ranges::any_of(studies(), [&](const StudyInfo& info) { return info.has(name); });
}

void explain_step(const ReplayedStep& step, Explanation& out) {
  if (!out.for_page) return out.passages.push_back({step.summary()});
  step.open_page(out);
  out.summary.insert(out.summary.begin(), step.summary());
  out.exhibits.insert(out.exhibits.begin(), step.timeline());
}

/// The whole step as one row.
Answer step_answer(const std::shared_ptr<const ReplayedStep>& step, const std::string& source) {
  Answer answer{step->rows(), [=](const Rows& rows, Explanation& out) {
                  out.title = std::filesystem::path(source).filename();
                  if (!out.for_page) out.add("", rows);
                  explain_step(*step, out);
                }};
  answer.notes = [=] { return Sentences{step->summary()}; };
  return answer;
}

/// Rows that match no case, or that this GPU cannot run, are echoed with no result.
Answer predict_profile(const std::shared_ptr<const Table>& table, const Arguments& arguments,
                       const Context& context) {
  const Overrides overrides = overrides_for(*table, arguments);
  const Replay replay = replay_of(*table, overrides);
  context.warn_of(replay.warnings);
  const auto step = context.step ? shared(ReplayedStep(context.step, *table, &replay)) : nullptr;
  if (arguments.flag("step")) return step_answer(step, table->source);
  EchoedRow echo(*table, overrides);
  echo.name_settings(overrides, *replay.platform);
  Rows rows(echo.columns());
  for (const ReplayedRow& row : replay.rows)
    rows.add(row.prediction ? echo.cells(*row.row, row.bound, *row.prediction)
                            : echo.cells(*row.row));
  Answer answer{std::move(rows), [=](const Rows&, Explanation& out) {
                  explain_replay(*table, replay, overrides, out);
                  if (step) explain_step(*step, out);
                }};
  if (context.reader == Context::Reader::program) {
    Sentences notes{replay_summary(replay)};
    if (step) notes.push_back(step->summary());
    answer.notes = [notes] { return notes; };
  }
  answer.announces_notes = true;
  return answer;
}

std::vector<const StudyInfo*> whole_studies_in(const Table& table) {
  std::vector<const StudyInfo*> found;
  for (const TableRow& row : table.rows) {
    const StudyInfo* info = whole_study_in(table, row);
    if (info != nullptr && !contains(found, info)) found.push_back(info);
  }
  return found;
}

/// Selects the inputs and the main results, since whole studies have too many columns to read.
Rows main_columns(const Table& table, const Rows& rows) {
  const std::vector<const StudyInfo*> wholes = whole_studies_in(table);
  if (wholes.empty()) return rows;
  Columns shown = rows.columns();
  shown.resize(place_of(shown, "time_us"));
  append(shown, {"time_us", "limiter", "energy_j", "validated"});
  for (const StudyInfo* info : wholes) {
    for (const std::string& column : {info->metric, std::string("cost_per_million_tokens")}) {
      if (contains(info->results, column) && !contains(shown, column)) shown.push_back(column);
    }
  }
  return rows.select(shown);
}

/// The kernels go on rooflines, and the whole studies in a table.
void explain_cases(const Table& table, const Overrides& overrides, const Rows& rows,
                   Explanation& out) {
  if (table.rows.size() > kMostDrawnCases)
    throw InputError(table.source + ": a page takes a million cases at most");
  if (table.rows.empty()) throw InputError(table.source + ": there is no case to draw");
  out.title = std::filesystem::path(table.source).filename();
  CaseReader reader(overrides);
  Rows wholes(rows.columns());
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const TableRow& row = table.rows[i];
    if (whole_study_in(table, row) != nullptr) {
      wholes.add(rows[i]);
      continue;
    }
    const BoundCase bound = reader.read(table, row);
    const double measured = measured_here(table, row, bound, overrides);
    at_place(table.place(row), [&] {
      file_under_gpu(out.analyses, {bound, bound.item.name, 1, measured});
    });
  }
  for (Analysis& analysis : out.analyses) analysis.complete();
  if (wholes.empty()) return;
  out.exhibits = {
      {.title = "Whole studies", .rows = shared(main_columns(table, wholes)), .leads = true}};
  if (!out.analyses.empty()) return;
  std::vector<double> times(wholes.size());
  for (std::size_t i = 0; i < times.size(); ++i)
    times[i] = kMicro * number_in(wholes.at(i, "time_us"));
  const auto [least, most] = std::ranges::minmax(times);
  out.answer = fmt::format("Over {}, a step takes from {} to {}.",
                           counted(std::ssize(times), "row"), shown_time(least), shown_time(most));
  out.figures = {{"Shortest step", shown_time(least)}, {"Longest step", shown_time(most)}};
}

Sentences notes_of(const Table& table, const Overrides& overrides, const Rows& rows) {
  CaseReader reader(overrides);
  Sentences notes;
  for (std::size_t i = 0; i < std::min(table.rows.size(), kMostNotedRows); ++i) {
    const TableRow& row = table.rows[i];
    const std::string text =
        whole_study_in(table, row) != nullptr
            ? text_in(rows[i].back())
            : join(brief_answer(read_question(reader, table, row)).notes(), " ");
    if (!text.empty()) notes.push_back(table.place(row) + ": " + text);
  }
  return notes;
}

void warn_of_columns(const Table& table, const Overrides& overrides, const Context& context) {
  context.warn_of(warnings_of_columns(CaseReader(overrides), table));
  if (const auto key = std::ranges::find_if(table.columns, is_setting);
      key != table.columns.end() && !overrides.hw.empty())
    context.warn(table.source + ": the column '" + *key + "' changes the GPU of --hw too");
  if (table.rows.empty()) context.warn(table.source + ": there is a header and no cases");
}

/// Throws an InputError for a flag that is neither a kernel's nor one of these studies'.
void check_flags(const Overrides& overrides, std::span<const StudyInfo* const> wholes) {
  for (const Assignment& given : overrides.parameters) {
    const auto takes = [&](const StudyInfo* info) { return info->has(given.name); };
    if (contains(case_columns(), given.name) || std::ranges::any_of(wholes, takes)) continue;
    throw InputError(fmt::format("{} is '{}', and no row's op takes it", given.name, given.text),
                     given.name);
  }
}

/// Every row is answered before any is printed, so that a bad one leaves no partial result.
Rows predict_rows(const Table& table, const Overrides& overrides, const Context& context) {
  const std::vector<const StudyInfo*> wholes = whole_studies_in(table);
  check_flags(overrides, wholes);
  warn_of_columns(table, overrides, context);
  if (wholes.empty() && context.reader == Context::Reader::page) return {};
  CaseReader reader(overrides);
  EchoedRow echo(table, overrides, wholes);
  if (!table.rows.empty())
    echo.name_settings(overrides, *read_question(reader, table, table.rows.front()).platform);
  Rows rows(echo.columns());
  rows.reserve(table.rows.size());
  std::set<std::string> warned;
  for (const TableRow& row : table.rows) {
    if (wholes.empty() || whole_study_in(table, row) == nullptr) {
      const BoundCase bound = reader.read(table, row);
      at_row(table, row, [&] { rows.add(echo.cells(row, bound, predict(bound))); });
      continue;
    }
    const Question question = read_question(reader, table, row);
    const Answer answer = at_place(table.place(row), [&] { return brief_answer(question); });
    rows.add(echo.cells(row, question, answer));
    for (const std::string& warning : answer.warnings) {
      if (warned.insert(warning).second) context.warn(table.place(row) + ": " + warning);
    }
    context.progress(std::ssize(rows), std::ssize(table.rows));
  }
  return rows;
}

}  // namespace

Overrides row_overrides(const Arguments& arguments) {
  return overrides_of(arguments, is_parameter);
}

Answer predict_table(const std::shared_ptr<const Table>& table, const Arguments& arguments,
                     const Context& context) {
  if (!context.step && (arguments.flag("step") || arguments.flag("measured_times"))) {
    throw InputError(
        table->source +
        ": --step and --measured-times need a PyTorch trace, as only that has the order "
        "of its kernels");
  }
  if (arguments.flag("measured_times"))
    return step_answer(shared(ReplayedStep(context.step, *table, nullptr)), table->source);
  if (is_recording(*table)) return predict_profile(table, arguments, context);
  const Overrides overrides = row_overrides(arguments);
  Answer answer{predict_rows(*table, overrides, context), [=](const Rows& rows, Explanation& out) {
                  out.for_page ? explain_cases(*table, overrides, rows, out)
                               : out.add("", main_columns(*table, rows));
                }};
  const bool has_wholes = !answer.rows.empty() && answer.rows.columns().back() == "notes";
  if (context.reader != Context::Reader::program && !has_wholes) return answer;
  Rows noted(answer.rows.columns());
  for (std::size_t i = 0; i < std::min(answer.rows.size(), kMostNotedRows); ++i)
    noted.add(answer.rows[i]);
  answer.notes = [=] { return notes_of(*table, overrides, noted); };
  return answer;
}

Command predict_command() {
  Command command{
      .name = "predict",
      .summary =
          "Predict each case of a CSV or JSON Lines file, or of a profile; flags override its "
          "values",
      .examples = {"predict examples/cases.csv", "predict trace.json.gz --hw b200 --format table",
                   "predict trace.json.gz --hw b200 --step --format json"},
      .options = {{"file",
                   "op, hw and the parameters; - for standard input, where each JSON line is "
                   "answered at once",
                   "FILE", Arity::positional}},
      .prints = Command::Prints::csv};
  add_hardware_options(command, ", for every row");
  add_attach_options(command);
  command.options.push_back({"step",
                             "give a trace's whole step as one row, in place of its kernels", "",
                             Arity::flag, "Profiles"});
  command.options.push_back({"measured_times", "as --step, with each kernel's measured time", "",
                             Arity::flag, "Profiles"});
  for (const StudyInfo& info : studies()) add_parameter_options(command, info);
  command.run = [](const Arguments& arguments, const Context& context) {
    if (!context.cases)
      context.cases = std::make_shared<const Table>(
          CaseInput(arguments.all("file").front(), context).table_with_step(arguments));
    return predict_table(context.cases, arguments, context);
  };
  return command;
}

}  // namespace warpline
