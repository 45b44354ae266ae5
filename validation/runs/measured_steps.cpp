#include "validation/runs/measured_steps.hpp"

#include <fmt/core.h>

#include "validation/runs/run_files.hpp"

namespace warpline {
namespace {

constexpr std::string_view kStepColumn = "measured_step_ms";

bool holds_training_steps(std::string_view head) { return mentions_column(head, kStepColumn); }

MeasuredStep step_of(const RunRow& run) {
  MeasuredStep step{
      .place = run.table.place(run.row),
      .request = dynamic_cast<const StudyOf<TrainRequest>&>(*run.question.study).parameters(),
      .model = run.model,
      .platform = run.question.platform,
      .source = std::string(run.cell("source")),
      .seconds = run.measured(kStepColumn) * 1e-3,
      .memory_bytes = run.measured("measured_memory_gb") * kGiga,
      .memory_kind = lowercase(run.cell("memory_kind"))};
  if (step.seconds == 0) throw InputError(fmt::format("it has no {}", kStepColumn));
  const Names kinds{"allocated", "reserved", "unstated"};
  if (step.memory_kind.empty()) step.memory_kind = kinds.back();
  if (!contains(kinds, step.memory_kind))
    throw InputError(unknown("memory_kind", step.memory_kind, kinds), "memory_kind");
  return step;
}

}  // namespace

bool names_training_steps(const std::vector<std::string>& paths) {
  return holds_training_steps(head_of_first(paths));
}

std::vector<MeasuredStep> read_training_steps(const std::vector<std::string>& paths,
                                              const Arguments& arguments, const Context& context) {
  std::vector<MeasuredStep> steps;
  const RunKind kind{.study = "train",
                     .noun = "training steps",
                     .measured_columns = {kStepColumn, "measured_memory_gb"},
                     .holds = holds_training_steps};
  read_run_files(kind, paths, arguments, context,
                 [&](const RunRow& run) { steps.push_back(step_of(run)); });
  return steps;
}

}  // namespace warpline
