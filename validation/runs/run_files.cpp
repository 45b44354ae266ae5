#include "validation/runs/run_files.hpp"

#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/file.hpp"
#include "studies/json_cases.hpp"
#include "studies/options.hpp"
#include "validation/runs/client_results.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

constexpr std::size_t kHeadBytes = 1U << 14U;
constexpr std::size_t kMostRuns = 100'000;
constexpr std::array kRunStudies{std::pair("serve", "serving runs"),
                                 std::pair("train", "training steps")};

Table table_of_runs(const RunKind& kind, const std::string& text, const std::string& name) {
  if (holds_client_results(text)) return parse_client_results(text, name);
  if (is_json_lines(text)) return parse_json_lines(text, name);
  Names known = study_named(kind.study).parameter_names();
  known.insert(known.end(), kind.measured_columns.begin(), kind.measured_columns.end());
  return parse_cases(text, name, known);
}

/// Reads a file, and fills in its `op` column. `earlier_runs` count towards the limit on runs.
Table table_in(const RunKind& kind, const std::string& path, std::size_t earlier_runs,
               const Context& context) {
  const std::string text = read_input(path, context);
  if (!kind.holds(text)) {
    throw InputError(fmt::format(
        "{}: it has no {}, and other files hold {}; pass kernels and runs in separate commands",
        input_name(path), kind.measured_columns.front(), kind.noun));
  }
  Table table = table_of_runs(kind, text, input_name(path));
  if (earlier_runs + table.rows.size() > kMostRuns) {
    throw InputError(
        fmt::format("{}: there are over {} runs, which is the limit", table.source, kMostRuns));
  }
  if (!table.find("op")) table.add_column("op");
  for (TableRow& row : table.rows) {
    std::string& op = row.cells[table.find("op").value_or(0)];
    if (op.empty()) op = kind.study;
  }
  return table;
}

std::shared_ptr<const Model> model_of_run(const std::string& reference) {
  try {
    return std::make_shared<const Model>(load_model(reference));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}. --model names a preset or a config for every run", error.what()), "model");
  }
}

bool is_of_gpu(const Table& table, const TableRow& row, const Platform* wanted) {
  const std::string_view hw = cell_of(table, row, "hw");
  return wanted == nullptr || hw.empty() || hw == wanted->name() ||
         contains(wanted->loaded_file().lineage, gpu_shelf().builtin_name(hw));
}

}  // namespace

double RunRow::measured(std::string_view column) const {
  if (cell(column).empty()) return 0;
  const FieldInfo field{std::string(column), "", Kind::quantity, between(1e-6, 1e12)};
  return as_number(field.parse(table.plain_number(cell(column), false)));
}

std::string head_of_first(const std::vector<std::string>& paths) {
  std::error_code ignored;
  if (paths.empty() || !std::filesystem::is_regular_file(paths.front(), ignored)) return "";
  std::string head(kHeadBytes, ' ');
  open_input(paths.front()).read(head.data(), std::ssize(head));
  return ascii_in(head);
}

bool mentions_column(std::string_view head, std::string_view column) {
  return std::ranges::any_of(split(head.substr(0, kHeadBytes), '\n'), [&](std::string_view line) {
    return !line.starts_with("# ") && column_name(line).find(column) != std::string::npos;
  });
}

void add_run_options(Command& command) {
  const std::size_t first = command.options.size();
  for (const auto& [study, noun] : kRunStudies) add_parameter_options(command, study_named(study));
  for (Option& option : std::span(command.options).subspan(first))
    option.group = "Serving runs and training steps";
}

void refuse_other_run_flags(const Arguments& arguments, std::string_view noun,
                            std::string_view own) {
  for (const auto& [name, text] : arguments.given) {
    if (contains(case_columns(), name) || (!own.empty() && study_named(own).has(name))) continue;
    for (const auto& [study, runs] : kRunStudies) {
      if (!study_named(study).has(name)) continue;
      throw InputError(
          fmt::format("{} is '{}', which is for {}, and these are {}", name, text, runs, noun),
          name);
    }
  }
}

void read_run_files(const RunKind& kind, const std::vector<std::string>& paths,
                    const Arguments& arguments, const Context& context,
                    const std::function<void(const RunRow&)>& take) {
  refuse_other_run_flags(arguments, kind.noun, kind.study);
  const StudyInfo& study = study_named(kind.study);
  const Overrides overrides =
      overrides_of(arguments, [&](std::string_view name) { return study.has(name); });
  const auto wanted = overrides.hw.empty() ? nullptr : shared_platform(overrides.hw);
  CaseReader reader(overrides);
  std::map<std::string, std::shared_ptr<const Model>> models;
  std::size_t runs = 0;
  for (const std::string& path : paths) {
    const Table table = table_in(kind, path, runs, context);
    context.warn_of(warnings_of_columns(reader, table));
    for (const TableRow& row : table.rows) {
      if (!is_of_gpu(table, row, wanted.get())) continue;
      const Question question = read_question(reader, table, row);
      at_row(table, row, [&] {
        if (question.info != &study)
          throw InputError(fmt::format("op is '{}', and not {}", question.info->name, study.name),
                           "op");
        const auto reference = std::get<std::string>(question.study->get(study.find("model")));
        auto& model = models[reference];
        if (!model) model = model_of_run(reference);
        take({table, row, question, model});
      });
      ++runs;
    }
  }
  if (runs > 0) return;
  throw InputError(fmt::format("{}: no measured runs{}", join(paths),
                               wanted ? " for hw '" + overrides.hw + "'" : ""));
}

}  // namespace warpline
