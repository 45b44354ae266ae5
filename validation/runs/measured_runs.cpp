#include "validation/runs/measured_runs.hpp"

#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "base/file.hpp"
#include "studies/json_cases.hpp"
#include "studies/options.hpp"
#include "studies/question.hpp"
#include "studies/wording.hpp"
#include "validation/runs/client_results.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

constexpr std::size_t kHeadBytes = 1U << 14U;
constexpr std::size_t kMostRuns = 100'000;
constexpr std::array<std::string_view, kCountOf<RunFigure>> kMeasuredColumns{
    "measured_tpot_ms", "measured_ttft_ms", "measured_itl_ms"};

Table table_of_runs(const std::string& text, const std::string& name) {
  if (holds_client_results(text)) return parse_client_results(text, name);
  if (is_json_lines(text)) return parse_json_lines(text, name);
  Names known = study_named("serve").parameter_names();
  known.insert(known.end(), kMeasuredColumns.begin(), kMeasuredColumns.end());
  return parse_cases(text, name, known);
}

/// With a column `op`. `earlier_runs` count towards the limit.
Table table_in(const std::string& path, std::size_t earlier_runs, const Context& context) {
  const std::string text = read_input(path, context);
  if (!holds_serving_runs(text)) {
    throw InputError(input_name(path) +
                     ": it has no measured_tpot_ms or measured_ttft_ms, and other files hold "
                     "serving runs; give kernels and runs apart");
  }
  Table table = table_of_runs(text, input_name(path));
  if (earlier_runs + table.rows.size() > kMostRuns) {
    throw InputError(
        fmt::format("{}: there are over {} runs, which is the limit", table.source, kMostRuns));
  }
  if (!table.find("op")) table.add_column("op");
  for (TableRow& row : table.rows) {
    std::string& op = row.cells[table.find("op").value_or(0)];
    if (op.empty()) op = "serve";
  }
  return table;
}

void read_figures(const Table& table, const TableRow& row, MeasuredRun& run) {
  for (const RunFigure figure : kEvery<RunFigure>) {
    const std::string column(kMeasuredColumns[static_cast<std::size_t>(figure)]);
    const std::string_view cell = cell_of(table, row, column);
    if (cell.empty()) continue;
    const FieldInfo field{column, "", Kind::quantity, between(1e-6, 1e12)};
    run.seconds[figure] = as_number(field.parse(table.plain_number(cell, false))) * 1e-3;
  }
  if (run.seconds.sum() == 0)
    throw InputError("it has no measured_tpot_ms and no measured_ttft_ms");
  const std::string statistic = lowercase(cell_of(table, row, "statistic"));
  run.is_median = statistic == "median" || statistic == "p50";
  if (!run.is_median && !statistic.empty() && statistic != "mean")
    throw InputError(unknown("statistic", statistic, Names{"mean", "median"}), "statistic");
  run.source = cell_of(table, row, "source");
}

std::shared_ptr<const Model> model_of_run(const std::string& reference) {
  try {
    return std::make_shared<const Model>(load_model(reference));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}. --model names a preset or a config for every run", error.what()), "model");
  }
}

/// InferenceX's lengths are uniform from 0.8 to 1 times the nominal one. Returns whether it
/// applied.
bool take_spread_of_benchmark(const Table& table, const TableRow& row, MeasuredRun& run) {
  constexpr double kInferenceXSpread = 0.111;
  if (!contains(Names{"inferencex", "inferencemax"}, lowercase(run.source)) ||
      !cell_of(table, row, "length_spread").empty())
    return false;
  run.request.traffic.length_spread = kInferenceXSpread;
  return true;
}

bool is_of_gpu(const Table& table, const TableRow& row, const Platform* wanted) {
  const std::string_view hw = cell_of(table, row, "hw");
  return wanted == nullptr || hw.empty() || hw == wanted->name() ||
         contains(wanted->loaded_file().lineage, gpu_shelf().builtin_name(hw));
}

}  // namespace

Amounts<RunFigure> MeasuredRun::figures_of(const Serving& point) const {
  Amounts<RunFigure> figures;
  figures[RunFigure::tpot] = point.run && is_median ? point.run->tpot.percentile(50) : point.tpot();
  figures[RunFigure::ttft] = point.run && is_median ? point.run->ttft.percentile(50) : point.ttft;
  figures[RunFigure::itl] = point.run ? point.run->itl_p50 : point.tpot() - point.prefill;
  return figures;
}

std::string_view MeasuredRun::kind() const {
  if (request.queue.workers.prefill_workers > 0) return "disaggregated";
  return model->experts > 0 ? "moe" : "dense";
}

bool holds_serving_runs(std::string_view head) {
  const std::string start = column_name(head.substr(0, kHeadBytes));
  return holds_client_results(head) ||
         std::ranges::any_of(kMeasuredColumns, [&](std::string_view column) {
           return start.find(column) != std::string::npos;
         });
}

bool names_serving_runs(const std::vector<std::string>& paths) {
  std::error_code ignored;
  if (paths.empty() || !std::filesystem::is_regular_file(paths.front(), ignored)) return false;
  std::string head(kHeadBytes, ' ');
  open_input(paths.front()).read(head.data(), std::ssize(head));
  std::erase_if(head, [](unsigned char c) { return c == 0 || c > '~'; });  // whatever its encoding
  return holds_serving_runs(head);
}

void add_serving_options(Command& command) {
  const std::size_t first = command.options.size();
  add_parameter_options(command, study_named("serve"));
  for (Option& option : std::span(command.options).subspan(first)) option.group = "Serving runs";
}

void refuse_serving_flags(const Arguments& arguments) {
  for (const auto& [name, text] : arguments.given) {
    if (!study_named("serve").has(name) || contains(case_columns(), name)) continue;
    throw InputError(
        fmt::format("{} is '{}', which is for serving runs, and these are kernels", name, text),
        name);
  }
}

std::vector<MeasuredRun> read_serving_runs(const std::vector<std::string>& paths,
                                           const Arguments& arguments, const Context& context) {
  const StudyInfo& serve = study_named("serve");
  const Overrides overrides =
      overrides_of(arguments, [&](std::string_view name) { return serve.has(name); });
  const auto wanted = overrides.hw.empty() ? nullptr : shared_platform(overrides.hw);
  CaseReader reader(overrides);
  std::map<std::string, std::shared_ptr<const Model>> models;
  std::vector<MeasuredRun> runs;
  Count spread = 0;
  for (const std::string& path : paths) {
    const Table table = table_in(path, runs.size(), context);
    for (const TableRow& row : table.rows) {
      if (!is_of_gpu(table, row, wanted.get())) continue;
      const Question question = read_question(reader, table, row);
      MeasuredRun& run =
          runs.emplace_back(MeasuredRun{.place = table.place(row), .platform = question.platform});
      at_row(table, row, [&] {
        if (question.info != &serve)
          throw InputError(fmt::format("op is '{}', and not serve", question.info->name), "op");
        run.request = dynamic_cast<const StudyOf<ServeRequest>&>(*question.study).parameters();
        auto& model = models[run.request.run.model];
        if (!model) model = model_of_run(run.request.run.model);
        run.model = model;
        read_figures(table, row, run);
        if (!arguments.find("length_spread") && take_spread_of_benchmark(table, row, run)) ++spread;
      });
    }
  }
  if (runs.empty()) {
    throw InputError(fmt::format("{}: no measured runs{}", join(paths),
                                 wanted ? " for hw '" + overrides.hw + "'" : ""));
  }
  if (spread > 0) {
    context.warn(fmt::format("{} from InferenceX with no length_spread got that benchmark's 0.111",
                             counted(spread, "run")));
  }
  return runs;
}

}  // namespace warpline
