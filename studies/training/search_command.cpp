// `search train`: the fastest layouts that fit, and why the others lost.
#include "studies/training/search_command.hpp"

#include <fmt/core.h>

#include "base/workers.hpp"
#include "studies/models/model_study.hpp"
#include "studies/models/parts.hpp"
#include "studies/options.hpp"
#include "studies/question.hpp"
#include "studies/training/evidence.hpp"
#include "studies/training/explain.hpp"
#include "studies/training/layout_search.hpp"
#include "studies/wording.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

constexpr Count kUsualLayouts = 10;
constexpr double kMostSearchedGpus = 1 << 20;

struct SearchedLayouts {
  LayoutQuestion question;
  std::shared_ptr<const Platform> platform;
  Model model;
  LayoutFindings findings;

  [[nodiscard]] std::span<const TrainStep> listed() const {
    return std::span(findings.timed).first(std::min(as_size(question.top), findings.timed.size()));
  }
  [[nodiscard]] TrainRequest request_of(const TrainingLayout& layout) const;
};

TrainRequest SearchedLayouts::request_of(const TrainingLayout& layout) const {
  TrainRequest request = question.request;
  std::tie(request.tp, request.cp, request.dp, request.pp, request.vpp, request.ep) =
      std::tie(layout.tp, layout.cp, layout.dp, layout.pp, layout.vpp, layout.ep);
  std::tie(request.sp, request.zero, request.micro_batch, request.recompute) =
      std::tie(layout.sp, layout.zero, layout.micro_batch, layout.recompute);
  return request;
}

/// The part in which `step` loses the most time against `best`.
std::string_view why_slower(const TrainStep& step, const TrainStep& best) {
  const TrainPart part = (step.parts + best.parts * -1).largest();
  if (part >= TrainPart::optimizer) return name(part);
  return step.layout.recompute > best.layout.recompute ? "recomputation" : "slower kernels";
}

Rows layout_rows(const SearchedLayouts& search) {
  Rows rows(words_of(
      "hw model framework dtype gpus seq_len batch tp sp cp pp vpp ep dp zero micro_batch "
      "recompute "
      "step_ms tokens_per_s mfu_pct memory_gb reserved_gb communication_ms bubble_ms loses_to "
      "limiter energy_j validated days cost_per_million_tokens"));
  const TrainStep& best = search.findings.timed.front();
  double flop_per_token = 0;  // the same for every layout
  for (const TrainStep& step : search.listed()) {
    const TrainingLayout& layout = step.layout;
    const TrainRequest request = search.request_of(layout);
    const CompletedRequest completed(search.model, request, *search.platform);
    if (&step == &best) flop_per_token = model_flop_per_token(completed.job);
    const double mfu = model_flop_utilisation(step, flop_per_token, search.platform->gpu());
    rows.add({search.platform->name(),
              request.run.model,
              request.run.framework,
              name(step.dtype),
              layout.gpus(),
              layout.seq_len,
              request.batch,
              layout.tp,
              layout.sp,
              layout.cp,
              layout.pp,
              layout.vpp,
              layout.ep,
              layout.dp,
              layout.zero,
              layout.micro_batch,
              name(layout.recompute),
              milliseconds(step.seconds()),
              figure(step.tokens_per_second()),
              percent(mfu),
              gigabytes(step.memory_bytes()),
              gigabytes(step.reserved_bytes),
              milliseconds(step.parts[TrainPart::communication]),
              milliseconds(step.parts[TrainPart::bubble]),
              &step == &best ? "" : why_slower(step, best),
              name(step.limiters.largest()),
              joules(step.joules),
              step_evidence(request, completed.job).ratios.has_value(),
              days_for(request.total_tokens, step),
              cost_per_million_tokens(request.price, layout.gpus(), step.tokens_per_second())});
  }
  return rows;
}

std::string with_micro_batch(const TrainingLayout& layout) {
  return fmt::format("{}, micro_batch {}", describe(layout), layout.micro_batch);
}

Rows loser_rows(const SearchedLayouts& search) {
  const LayoutFindings& findings = search.findings;
  const TrainStep& best = findings.timed.front();
  std::map<std::string_view, std::pair<Count, const TrainStep*>> by_cause;  // with the fastest
  for (const TrainStep& step : std::span(findings.timed).subspan(search.listed().size()))
    ++by_cause.try_emplace(why_slower(step, best), 0, &step).first->second.first;
  Rows rows({"why the others lost", "layouts", "the nearest"});
  for (const auto& [cause, losers] : by_cause) {
    const TrainStep& nearest = *losers.second;
    rows.add({cause, losers.first,
              fmt::format("{}: {:.1f}% slower", with_micro_batch(nearest.layout),
                          kPercent * (nearest.seconds() / best.seconds() - 1))});
  }
  if (const std::optional<TrainStep>& nearest = findings.nearest_miss) {
    rows.add({"memory", findings.too_large,
              fmt::format("{}: {:.1f} GB too much", with_micro_batch(nearest->layout),
                          nearest->missing_bytes / kGiga)});
  }
  if (findings.outpaced > 0)
    rows.add({"their passes alone take longer", findings.outpaced, "not scheduled"});
  return rows;
}

void explain_layouts(const SearchedLayouts& search, const Rows& rows, Explanation& out) {
  const TrainStep& best = search.findings.timed.front();
  const TrainRequest& request = search.question.request;
  const std::string job = fmt::format("{} on {} {}", file_label(search.model.name),
                                      search.question.gpus, file_label(search.platform->name()));
  Columns columns =
      words_of("tp cp pp vpp ep dp zero micro_batch recompute step_ms mfu_pct memory_gb loses_to");
  if (request.total_tokens > 0) columns.emplace_back("days");
  if (request.price > 0) columns.emplace_back("cost_per_million_tokens");
  const Rows losers = loser_rows(search);
  out.platforms.push_back(search.platform);
  out.title = "Layouts for training " + job;
  out.heading = fmt::format("The fastest layouts that fit, for {} in {}", job, name(best.dtype));
  out.setup =
      fmt::format("{} of {} tokens in a step", counted(request.batch, "sequence"), request.seq_len);
  if (!out.for_page) {
    out.add("", rows.select(columns));
    if (!losers.empty()) out.add("", losers);
    return;
  }
  out.answer = fmt::format("The fastest layout of {} is {}.", job, with_micro_batch(best.layout));
  out.figures = {{"Step", shown_time(best.seconds())},
                 {"MFU", fmt::format("{:.1f}%", number_in(rows.at(0, "mfu_pct")))},
                 {"Memory", fmt::format("{:.1f} GB", best.memory_bytes() / kGiga)}};
  std::vector<std::pair<std::string, Amounts<TrainPart>>> parts;
  for (const TrainStep& step : search.listed())
    parts.emplace_back(with_micro_batch(step.layout), step.parts);
  out.exhibits = {parts_chart("layout", "As the busiest stage spends it.", parts),
                  {"The layouts", "", shared(rows.select(columns))}};
  if (!losers.empty()) out.exhibits.push_back({"The others", "", shared(losers)});
}

Answer run_layout_search(const Arguments& arguments, const Context& context) {
  const auto search = std::make_shared<SearchedLayouts>();
  LayoutQuestion& question = search->question;
  const StudyInfo& train = study_named("train");
  const std::unique_ptr<Study> study = train.make();
  const Overrides overrides =
      overrides_of(arguments, [&](std::string_view name) { return train.has(name); });
  for (const auto& [name, text] : overrides.parameters) {
    const FieldInfo& field = *train.parameters[train.find(name)];
    const Value value = field.parse(text);
    study->set(train.find(name), value);
    if (!field.is_unset(value)) question.held.push_back(name);
  }
  question.request = dynamic_cast<const StudyOf<TrainRequest>&>(*study).parameters();
  question.gpus = arguments.count("gpus", 0, between(1, kMostSearchedGpus));
  question.top = arguments.count("top", kUsualLayouts, between(1, 1e4));
  require_given("a search of layouts", {{"gpus", question.gpus},
                                        {"seq_len", question.request.seq_len},
                                        {"batch", question.request.batch}});
  search->platform = study->load_platform({.hw = overrides.hw, .settings = overrides.settings});
  search->model = load_model(question.request.run.model);
  search->findings = search_layouts(question, search->model, *search->platform,
                                    {usual_threads(), context.progress});

  const TrainRequest best = search->request_of(search->findings.timed.front().layout);
  Sentences warnings = warnings_of(search->model);
  append(warnings, training_type_warnings(search->model, best.run.dtype, *search->platform));
  context.warn_of(warnings);
  return {
      .rows = layout_rows(*search),
      .explain = [search](const Rows& rows,
                          Explanation& out) { explain_layouts(*search, rows, out); },
      .evidence =
          step_evidence(best, CompletedRequest(search->model, best, *search->platform).job).text,
      .warnings = warnings};
}

}  // namespace

Command search_train_command() {
  Command command{
      "train",
      "Find the fastest layouts of a training job that fit. A layout's parameter that is given is "
      "held",
      {"search train --hw h100 --model llama3-70b --framework megatron_bridge --gpus 256 --seq-len "
       "8192 --batch 512",
       "search train --hw gb200 --model qwen3-235b-a22b --dtype mxfp8 --gpus 256 --seq-len 4096 "
       "--batch 2048 --tp 1 --cp 1"},
      {{"gpus", "GPUs of the job (required)", "N"},
       {"top", fmt::format("layouts to show (default {})", kUsualLayouts), "N"}}};
  for (Option& option : command.options) option.kind = Kind::count;
  add_hardware_options(command, " (required)");
  add_parameter_options(command, study_named("train"));
  command.run = run_layout_search;
  return command;
}

}  // namespace warpline
