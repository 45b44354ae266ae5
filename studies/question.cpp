#include "studies/question.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "studies/kernel.hpp"
#include "studies/kernel_sizes.hpp"
#include "studies/options.hpp"
#include "studies/wording.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

namespace fs = std::filesystem;

/// The JSON form: the row, and then the lists. time_us is not rounded, so that its parts add up.
Details details_of(const Study& study, const Rows& rows, bool brief) {
  const Verdict& verdict = study.verdict();
  Cells cells(rows[0].begin(), rows[0].end());
  cells[place_of(rows.columns(), "time_us")] = Number{verdict.seconds / kMicro};
  Rows blame({"limiter", "time_us"});
  for (const Limiter limiter : kEvery<Limiter>) {
    const double seconds = verdict.limiters[limiter];
    if (seconds != 0) blame.add({name(limiter), Number{seconds / kMicro}});
  }
  Rows notes({"text"});
  for (const std::string& note : study.notes()) notes.add({note});
  Details details{Rows(rows.columns()), {{"attribution", blame}, {"notes", notes}}};
  details.members.add(cells);
  study.add_lists(details, brief);
  return details;
}

void explain_question(const Question& question, const Rows& rows, Explanation& out) {
  out.platforms.push_back(question.platform);
  out.title = question.info->name;
  out.heading = fmt::format("{} on {}", question.info->name, question.platform->name());
  question.study->explain(out);
  if (!out.passages.empty() || !out.summary.empty() || !out.analyses.empty()) return;
  if (rows.size() != 1) return out.add("", rows);
  std::vector<Fact> facts;
  const StudyRow own(*question.info, {});
  for (const std::string& column : std::span(own.columns()).subspan(own.first_result())) {
    if (const std::string text = text_in(rows.at(0, column)); !text.empty())
      facts.push_back({column, text});
  }
  out.add(facts);
}

Answer answer_of(const Question& question, std::span<const Platform::Key> settings, bool brief) {
  Study& study = *question.study;
  Sentences warnings = check_hardware(*question.platform);
  StudyRow row(*question.info, settings);
  row.show_inputs(study, *question.platform);
  Verdict verdict = study.run(*question.platform, row);
  if (question.is_partly_read) {
    verdict.validated = false;
    row.finish(verdict);
  }
  std::optional<Rows> listed = brief ? std::nullopt : study.listed_rows(row);
  append(warnings, study.warnings());
  Answer answer{.explain = [question](const Rows& rows,
                                      Explanation& out) { explain_question(question, rows, out); },
                .notes = [question] { return question.study->notes(); },
                .announces_notes = !question.info->is_kernel,
                .evidence = study.evidence(),
                .timeline = study.timeline(),
                .spans = [question] { return question.study->spans(); },
                .warnings = std::move(warnings)};
  if (listed) {
    answer.rows = *std::move(listed);
    return answer;
  }
  answer.rows = Rows(row.columns());
  answer.rows.add(row.cells());
  answer.details = [=](const Rows& rows) { return details_of(*question.study, rows, brief); };
  return answer;
}

Answer run_study(const StudyInfo& declared, Arguments arguments, const Context& context) {
  const StudyInfo& info = with_kernel_sizes(declared, arguments.given);
  const std::shared_ptr<Study> study = info.make();
  study->take_options(arguments, context);
  Overrides overrides = overrides_of(arguments, [](std::string_view) { return false; });
  overrides.parameters = study_parameters(info, arguments.given);
  for (const auto& [name, text] : overrides.parameters)
    study->set(info.find(name), info.parameters[info.find(name)]->parse(text));
  const auto platform = study->load_platform(overrides);
  std::vector<Platform::Key> settings;
  settings.reserve(overrides.settings.size());
  for (const Assignment& setting : overrides.settings)
    settings.push_back(platform->key(setting.name));
  Answer answer = answer_of({&info, study, platform}, settings, false);
  context.warn_of(answer.warnings);
  return answer;
}

std::string beside_table(const Table& table, std::string_view parameter, const std::string& text) {
  const bool is_folder_name = parameter == "model" && model_shelf().builtin_name(text).empty();
  const fs::path folder = fs::path(table.source).parent_path();
  std::error_code ignored;
  if ((is_path(text) || is_folder_name) && fs::exists(folder / text, ignored)) return folder / text;
  const fs::path among_models = folder / "models" / text;
  return is_folder_name && fs::exists(among_models, ignored) ? among_models.string() : text;
}

/// Unset if the row gives none. A column such as max_tpot_s, as a sweep writes it, also counts.
Value value_in(const CaseReader& reader, const FieldInfo& field, const Table& table,
               const TableRow& row) {
  const std::string text = reader.text_for(field, table, row);
  if (names_files(field.name) && !text.empty() && text == cell_of(table, row, field.name))
    return field.parse(beside_table(table, field.name, text));
  if (!text.empty()) return field.parse(text);
  const std::string column = field.name + std::string(column_suffix(field.rule.unit));
  const std::string_view cell = cell_of(table, row, column);
  if (cell.empty()) return Unset{};
  return at_key(column, [&] {
    return field.from_number(parse_quantity(table.plain_number(cell, false), Dimension::none),
                             cell);
  });
}

const UnreadCells& unread_by_study(const CaseReader& reader, const StudyInfo& info,
                                   const Table& table) {
  static const Names all_parameters = [] {
    Names names;
    for (const StudyInfo& study : studies()) {
      const Names own = study.name == "kernel" ? Names() : study.parameter_names();
      names.insert(names.end(), own.begin(), own.end());
    }
    return names;
  }();
  std::optional<StudyRow> answered;  // the consumer refers to its columns
  return reader.unread_columns(info.name, table, [&] {
    RowConsumer consumer{info.name, info.parameter_names(), {}, all_parameters};
    if (table.find("limiter")) {  // the table is an earlier answer
      const Columns& own = answered.emplace(info, std::span<const Platform::Key>()).columns();
      consumer.other_columns.assign(own.begin(), own.end());
    }
    return consumer;
  });
}

}  // namespace

void add_parameter_options(Command& command, const StudyInfo& info) {
  const std::unique_ptr<Study> blank = info.make();
  for (std::size_t i = 0; i < info.parameters.size(); ++i) {
    const FieldInfo& field = *info.parameters[i];
    if (command.option(field.name) != nullptr) continue;
    Option& option = command.options.emplace_back(option_of(field, blank->get(i)));
    if (info.is_kernel && contains(info.results, "used_" + field.name))
      option.group = "Kernel (by default, as the recipe picks)";
  }
}

Command study_command(const StudyInfo& info) {
  Command command{info.name, info.summary, info.examples};
  std::erase_if(command.examples,
                [](const std::string& words) { return words.starts_with("sweep"); });
  add_hardware_options(command, " (required)");
  add_parameter_options(command, info);
  add_size_options(command, info);
  command.run = [&info](Arguments arguments, const Context& context) {
    return run_study(info, std::move(arguments), context);
  };
  info.adjust(command);
  return command;
}

bool names_files(std::string_view parameter) {
  return parameter.ends_with("impl") || parameter.ends_with("load") ||
         contains(Names{"model", "placement", "assignment", "engine", "recipe", "operations",
                        "file", "requests", "framework"},
                  parameter);
}

const StudyInfo* whole_study_in(const Table& table, const TableRow& row) {
  const std::string_view op = cell_of(table, row, "op");
  // A table of serving runs or training steps needs no op, since no kernel has these columns.
  if (op.empty() && table.find("input_len") && table.find("output_len"))
    return &study_named("serve");
  if (op.empty() && table.find("seq_len") && table.find("framework")) return &study_named("train");
  const auto is_op = [&](const Operation& operation) { return operation.name == op; };
  if (op.empty() || std::ranges::any_of(operations(), is_op)) return nullptr;
  const StudyInfo* info = at_place(table.place(row), [&] { return &study_named(op, "op"); });
  return info->is_kernel ? nullptr : info;
}

Question read_question(CaseReader& reader, const Table& table, const TableRow& row) {
  const StudyInfo* info = whole_study_in(table, row);
  if (info == nullptr) return kernel_question(reader.read(table, row));
  return at_place(table.place(row), [&] {
    Question question{info, info->make()};
    std::string files = info->name;
    for (std::size_t i = 0; i < info->parameters.size(); ++i) {
      const Value value = value_in(reader, *info->parameters[i], table, row);
      if (!std::holds_alternative<Unset>(value)) question.study->set(i, value);
      if (const auto* text = std::get_if<std::string>(&value)) files += '\n' + *text;
    }
    question.platform = reader.platform_for(
        table, row, files, [&](Platform& platform) { question.study->prepare(platform); });
    question.is_partly_read = !unread_by_study(reader, *info, table).warnings_for(row).empty();
    return question;
  });
}

Names unread_cells(const CaseReader& reader, const Table& table, const TableRow& row) {
  const StudyInfo* info = whole_study_in(table, row);
  return info != nullptr ? unread_by_study(reader, *info, table).warnings_for(row)
                         : reader.unread_cells(table, row);
}

Sentences warnings_of_columns(const CaseReader& reader, const Table& table) {
  std::set<const StudyInfo*> wholes;
  for (const TableRow& row : table.rows) wholes.insert(whole_study_in(table, row));
  wholes.erase(nullptr);
  Names parameters;
  for (const StudyInfo* info : wholes)
    std::ranges::copy(info->parameter_names(), std::back_inserter(parameters));
  Sentences warnings = misspelt_columns(table, parameters);
  OnceEach unread(table, warnings);
  for (const TableRow& row : table.rows) {
    for (const std::string_view text : unread_cells(reader, table, row)) unread.add(row, text);
  }
  return warnings;
}

Answer brief_answer(const Question& question) { return answer_of(question, {}, true); }

}  // namespace warpline
