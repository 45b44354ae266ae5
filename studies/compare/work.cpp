#include "studies/compare/work.hpp"

#include <cmath>

#include <fmt/core.h>

#include "studies/accuracy/family.hpp"
#include "studies/evidence.hpp"
#include "studies/kernel.hpp"
#include "studies/wording.hpp"

namespace warpline::comparison {
namespace {

std::shared_ptr<Study> study_for(const Work& work) {
  std::shared_ptr<Study> study = work.op->make();
  for (const auto& [place, value] : work.parameters) study->set(place, value);
  return study;
}

Run run_kernel(const Platform& platform, const BoundCase& bound) {
  const Prediction prediction = predict_on(platform, bound);
  const auto& [lowered, estimate] = prediction;
  Run run{.seconds = estimate.seconds,
          .joules = joules_of(prediction),
          .gpu_seconds = estimate.seconds * real(lowered.gpus),
          .gpus = lowered.gpus,
          .limiters = estimate.attributed,
          .validated = evidence_for(bound.item, lowered, platform).applies,
          .impl = std::string(lowered.impl),
          .family = family_of(bound.item, lowered)};
  if (const double room = platform.gpu().dram.size; lowered.memory_bytes > room) {
    run.misfit = fmt::format("the operands do not fit: they take {}, and dram.size is {}",
                             format_quantity(lowered.memory_bytes, Dimension::bytes, 4),
                             format_quantity(room, Dimension::bytes, 4));
  }
  return run;
}

Run run_study(const Platform& platform, const Work& work) {
  const std::shared_ptr<Study> study = study_for(work);
  StudyRow row(*work.op, {});
  row.show_inputs(*study, platform);
  const Verdict& verdict = study->run(platform, row);
  const auto cell = [&](std::string_view column) {
    const std::size_t place = place_of(row.columns(), column);
    return place < row.cells().size() ? row.cells()[place] : Cell();
  };
  const auto number = [&](std::string_view column, double otherwise) {
    const double value = number_in(cell(column));
    return value > 0 ? value : otherwise;
  };
  const double gpus = number("used_gpus", number("gpus", number("tp", 1) * number("dp", 1)));
  const double tokens_per_second = number("output_tokens_per_s", 0);
  Run run{.seconds = verdict.seconds,
          .joules = verdict.joules,
          .gpu_seconds = tokens_per_second > 0 ? gpus / tokens_per_second : gpus * verdict.seconds,
          .gpus = rounded(gpus),
          .running = rounded(number("running", 0)),
          .limiters = verdict.limiters,
          .validated = verdict.validated && !work.bound.item.is_partly_read,
          .warnings = study->warnings()};
  if (text_in(cell("fits")) != "false") return run;
  run.misfit = "it does not fit in memory";
  const auto said = std::ranges::find_if(run.warnings, [](const std::string& warning) {
    return warning.find("not fit") != std::string::npos;
  });
  if (said == run.warnings.end()) return run;
  run.misfit = *said;
  run.warnings.erase(said);
  return run;
}

}  // namespace

Work read_work(CaseReader& reader, const Table& table, const TableRow& row) {
  if (whole_study_in(table, row) == nullptr) {
    BoundCase bound = reader.read(table, row);
    const StudyInfo* op = &studies()[bound.item.problem.index()];
    return {op, std::move(bound)};
  }
  const Question question = read_question(reader, table, row);
  Work work{question.info, {.platform = question.platform}};
  work.bound.item.is_partly_read = question.is_partly_read;
  const std::unique_ptr<Study> blank = work.op->make();
  for (std::size_t i = 0; i < work.op->parameters.size(); ++i) {
    if (Value value = question.study->get(i); value != blank->get(i))
      work.parameters.emplace_back(i, std::move(value));
  }
  return work;
}

std::string describe(const Work& work) {
  try {
    if (work.op->is_kernel) return described(work.bound);
  } catch (const InputError&) {  // running it gives the reason
    return work.op->name;
  }
  std::string model;
  std::string rest;
  for (const auto& [place, value] : work.parameters) {
    const FieldInfo& field = *work.op->parameters[place];
    if (field.name == "model") {
      model = ' ' + file_label(field.format(value));
    } else if (field.name != "price") {
      rest += fmt::format(", {} {}", field.name, field.format(value));
    }
  }
  return work.op->name + model + rest;
}

Run run_on(const Platform& platform, const Work& work) {
  try {
    Run run = work.op->is_kernel ? run_kernel(platform, work.bound) : run_study(platform, work);
    // With a case beside it, a kernel's limiters cover only its own time.
    if (const double blamed = run.limiters.sum(); blamed > 0)
      run.limiters = run.limiters * (run.seconds / blamed);
    return run;
  } catch (const InputError& error) {
    return {.error = error.what()};
  }
}

Sentences notes_of(const Work& work) {
  const Question question = work.op->is_kernel
                                ? kernel_question(work.bound)
                                : Question{work.op, study_for(work), work.bound.platform};
  return brief_answer(question).notes();
}

}  // namespace warpline::comparison
