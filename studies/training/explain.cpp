#include "studies/training/explain.hpp"

#include <fmt/core.h>

#include "studies/models/model_study.hpp"
#include "studies/models/parts.hpp"
#include "studies/training/step_timeline.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr double kSecondsInDay = 86400;
constexpr std::size_t kDrawnActivities = 1500;
constexpr Count kMostStagesWithTransfers = 4;

/// A column for each type.
Rows by_part(const TrainComparison& steps) {
  const std::vector<const TrainStep*> shown_steps = steps.distinct();
  Columns columns{""};
  for (const TrainStep* step : shown_steps) columns.emplace_back(name(step->dtype));
  Rows rows(columns);
  const auto add = [&](std::string_view label,
                       const std::function<double(const TrainStep&)>& value) {
    Cells cells{label};
    for (const TrainStep* step : shown_steps) cells.emplace_back(figure(value(*step)));
    rows.add(cells);
  };
  for (const TrainPart part : kEvery<TrainPart>) {
    if (std::ranges::all_of(shown_steps, [&](auto* step) { return step->parts[part] == 0; }))
      continue;
    add(fmt::format("  {} (ms)", name(part)),
        [&](const TrainStep& step) { return milliseconds(step.parts[part]).value; });
  }
  add("step (ms)", [](const TrainStep& step) { return milliseconds(step.seconds()).value; });
  add("tokens/s", &TrainStep::tokens_per_second);
  add("TFLOP/s of a GPU", [](const TrainStep& step) { return step.flop / step.seconds() / kTera; });
  add("memory of a GPU (GB)", [](const TrainStep& step) { return step.memory_bytes() / kGiga; });
  return rows;
}

/// Empty for a step in BF16 on a GPU without FP8.
std::string speed_ups(const TrainComparison& steps) {
  std::vector<std::string> gains;
  for (const TrainStep* other : steps.distinct()) {
    if (other->dtype == steps.own.dtype) continue;
    gains.push_back(
        fmt::format("{:.2f}x over {}", other->seconds() / steps.own.seconds(), name(other->dtype)));
  }
  return listed_with_and(gains);
}

std::string memory_by_kind(const TrainStep& step) {
  std::vector<std::string> kinds;
  kinds.reserve(kCountOf<MemoryKind>);
  for (const MemoryKind kind : kEvery<MemoryKind>)
    kinds.push_back(fmt::format("{} {:.1f}", name(kind), step.memory.peak[kind] / kGiga));
  return fmt::format("{:.1f} GB{}: {}", step.memory_bytes() / kGiga,
                     step.layout.pp > 1 ? fmt::format(" on stage {}", step.memory.stage) : "",
                     join(kinds));
}

std::string whole_run(const TrainAnswer& answer) {
  const bool has_price = answer.request.price > 0;
  return fmt::format(
      "{} days for {} tokens{}", shown(number_in(answer.days())),
      shown_count(answer.request.total_tokens),
      has_price ? ", at a cost of " + shown_count(number_in(answer.total_cost())) : "");
}

std::string mfu_method(const TrainStep& step) {
  return fmt::format(
      "of the {} peak, counting three forward passes with causal attention and no recomputation",
      name(step.dtype));
}

void explain_as_text(const TrainAnswer& answer, const Rows& prices, Explanation& out) {
  const TrainingJob& job = answer.completed.job;
  const TrainStep& step = answer.steps.own;
  const bool is_ideal = job.framework.name == kIdealFramework;
  out.heading = fmt::format("A training step of {} in {}, on {} {}{}: {}", job.model.name,
                            name(step.dtype), job.layout.gpus(), job.platform.name(),
                            is_ideal ? "" : " by " + job.framework.name, describe(job.layout));
  out.setup = fmt::format("{} of {} tokens, in {} for each replica",
                          counted(step.tokens / job.layout.seq_len, "sequence"), job.layout.seq_len,
                          step.passes == 1 ? "one pass" : fmt::format("{} passes", step.passes));
  out.add("", by_part(answer.steps));
  std::vector<Fact> facts{
      {"MFU", fmt::format("{:.1f}% {}", kPercent * answer.mfu, mfu_method(step))},
      {"limiter", std::string(label(step.limiters.largest()))},
      {"memory", memory_by_kind(step)},
      {"energy", shown_count(step.joules) + " J for a step, on all GPUs"}};
  if (const std::string gains = speed_ups(answer.steps); !gains.empty())
    facts.insert(facts.begin(), {"speed-up", gains});
  if (job.imbalance > 1)
    facts.push_back({"experts", fmt::format("the fullest GPU has {:.2f}x the mean GPU's tokens",
                                            job.imbalance)});
  if (answer.request.price > 0)
    facts.push_back(
        {"cost", shown(number_in(answer.cost_of_million_tokens())) + " for a million tokens"});
  if (answer.request.total_tokens > 0) facts.push_back({"whole run", whole_run(answer)});
  out.add(facts);
  if (!prices.empty()) out.add("", prices);
}

void add_timelines(const TrainAnswer& answer, Explanation& out) {
  const TrainingJob& job = answer.completed.job;
  const StepTimeline timeline(job, kDrawnActivities);
  const std::string shortened = timeline.passes() == job.layout.passes
                                    ? ""
                                    : fmt::format(" It is drawn with {} of the step's {} passes.",
                                                  timeline.passes(), job.layout.passes);
  out.exhibits.push_back(
      {"The schedule",
       "In a gap the GPU waits. The host's own time between steps is not drawn." + shortened,
       shared(timeline.spans(job.layout.pp <= kMostStagesWithTransfers)), Spans{}});
  const Count stage = answer.steps.own.memory.stage;
  out.exhibits.push_back(
      {"Memory over the step",
       fmt::format("The tensors of the fullest GPU{}.{}",
                   job.layout.pp > 1 ? fmt::format(", on stage {}", stage) : "", shortened),
       shared(timeline.memory(stage)),
       Dots{.x = "time_ms",
            .y = "memory_gb",
            .series = "kind",
            .axes = Dots::Axes::y_from_zero,
            .joined = true}});
}

void explain_as_page(const TrainAnswer& answer, const Rows& prices, Explanation& out) {
  const TrainingJob& job = answer.completed.job;
  const TrainStep& step = answer.steps.own;
  const double capacity = job.platform.gpu().dram.size / kGiga;
  out.answer =
      fmt::format("On {} {}, a step of {} in {} takes {}{}.", job.layout.gpus(),
                  file_label(job.platform.name()), file_label(job.model.name), name(step.dtype),
                  shown_time(step.seconds()), step.fits() ? "" : ", but does not fit in memory");
  out.figures = {{"Step", shown_time(step.seconds()), speed_ups(answer.steps)},
                 {"Tokens a second", shown_count(step.tokens_per_second())},
                 {"MFU", fmt::format("{:.1f}%", kPercent * answer.mfu),
                  fmt::format("of the {} peak", name(step.dtype))},
                 {"Memory", fmt::format("{:.1f} GB", step.memory_bytes() / kGiga),
                  fmt::format("of {:.0f} GB", capacity)}};
  if (answer.request.total_tokens > 0) {
    out.figures.push_back({"Whole run", shown(number_in(answer.days())) + " days",
                           fmt::format("for {} tokens", shown_count(answer.request.total_tokens))});
  }
  out.summary = {
      fmt::format("The layout is {}, and the framework is {}. {} The peak of memory is {}.",
                  describe(job.layout), job.framework.name, largest_part(step.parts),
                  memory_by_kind(step)),
      fmt::format("MFU is the share {}.", mfu_method(step))};

  std::vector<std::pair<std::string, Amounts<TrainPart>>> parts;
  for (const TrainStep* other : answer.steps.distinct())
    parts.emplace_back(name(other->dtype), other->parts);
  out.exhibits = {parts_chart("dtype",
                              "As the busiest stage spends it. Only the linear layers change their "
                              "type. Communication is what no other work hides.",
                              parts)};
  add_timelines(answer, out);
  if (!prices.empty()) {
    out.exhibits.push_back({"What the recipe costs", "What the step would save without each part.",
                            shared(prices), Bars{"part of the recipe", {"costs_ms"}}});
  }
  out.exhibits.push_back({"Precisions", "", out.exhibits.front().rows});
}

}  // namespace

TrainAnswer::TrainAnswer(const TrainRequest& asked, const Model& model, const Platform& platform)
    : request(asked),
      completed(model, asked, platform),
      steps(asked, model, platform),
      mfu(model_flop_utilisation(steps.own, model_flop_per_token(completed.job), platform.gpu())) {}

Cell TrainAnswer::cost_of_million_tokens() const {
  return cost_per_million_tokens(request.price, steps.own.layout.gpus(),
                                 steps.own.tokens_per_second());
}

Cell days_for(double tokens, const TrainStep& step) {
  return tokens == 0 ? Cell() : figure(tokens / step.tokens_per_second() / kSecondsInDay);
}

Cell TrainAnswer::days() const { return days_for(request.total_tokens, steps.own); }

Cell TrainAnswer::total_cost() const {
  if (request.total_tokens == 0 || request.price == 0) return {};
  return figure(number_in(cost_of_million_tokens()) * request.total_tokens / kMega);
}

std::string describe(const TrainingLayout& layout) {
  std::vector<std::string> ways{fmt::format("tp {}{}", layout.tp, layout.sp ? " with sp" : "")};
  const auto add = [&](bool is_used, std::string_view key, const auto& value) {
    if (is_used) ways.push_back(fmt::format("{} {}", key, value));
  };
  add(layout.cp > 1, "cp", layout.cp);
  add(layout.pp > 1, "pp", layout.pp);
  add(layout.vpp > 1, "vpp", layout.vpp);
  add(layout.ep > 1, "ep", layout.ep);
  add(true, "dp", layout.dp);
  add(layout.stage_gpus() > layout.tp, "zero", layout.zero);
  add(layout.shard_group > 0, "shard_group", layout.shard_group);
  add(layout.recompute != Recompute::none, "recompute", name(layout.recompute));
  add(layout.schedule != PipelineSchedule::one_f_one_b, "schedule", name(layout.schedule));
  return join(ways);
}

void explain_training(const TrainAnswer& answer, const Platform& platform, Explanation& out) {
  const Model& model = answer.completed.job.model;
  const TrainStep& step = answer.steps.own;
  Rows prices({"part of the recipe", "costs_ms", "share_pct", "off with"});
  for (const auto& [part, off_with, saved] : recipe_prices(model, answer.request, platform, step))
    prices.add({part, milliseconds(saved), percent(saved / step.seconds()), off_with});
  out.title =
      fmt::format("Training {}: {} of {} tokens", file_label(model.name),
                  counted(step.tokens / step.layout.seq_len, "sequence"), step.layout.seq_len);
  out.for_page ? explain_as_page(answer, prices, out) : explain_as_text(answer, prices, out);
}

}  // namespace warpline
