// `train`: a training step by part, beside BF16 and FP8.
#include <fmt/core.h>

#include "studies/evidence_text.hpp"
#include "studies/kernel_notes.hpp"
#include "studies/models/model_study.hpp"
#include "studies/models/parts.hpp"
#include "studies/models/train_comparison.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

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
  add("tokens/s", [](const TrainStep& step) { return real(step.tokens) / step.seconds(); });
  add("TFLOP/s of a GPU", [](const TrainStep& step) { return step.flop / step.seconds() / kTera; });
  add("memory of a GPU (GB)", [](const TrainStep& step) { return step.memory_bytes() / kGiga; });
  return rows;
}

class TrainStudy final : public ModelStudy<TrainRequest> {
 public:
  [[nodiscard]] Sentences warnings() const override {
    Sentences warnings = ModelStudy::warnings();
    append(warnings, training_type_warnings(model(), request.run.dtype, platform()));
    if (fits()) return warnings;
    warnings.push_back(
        fmt::format("the step does not fit in memory: weights, gradients and optimiser take {:.1f} "
                    "GB and activations "
                    "{:.1f} GB, and {} has {:.0f} GB; raise --tp or --dp, or lower --micro-batch",
                    step().state_bytes / kGiga, step().activation_bytes / kGiga, platform().name(),
                    platform().gpu().dram.size / kGiga));
    return warnings;
  }
  [[nodiscard]] Sentences notes() const override {
    return kernel_notes(plan_training(model(), request, platform()), step().seconds(), platform());
  }
  [[nodiscard]] std::string evidence() const override {
    return no_evidence_for("a training step", platform()) +
           " docs/papers.md sets its speed-ups beside published ones.";
  }

  void explain(Explanation& out) const override {
    const double seconds = step().seconds();
    const std::string sequences = fmt::format(
        "{} of {} tokens", counted(step().tokens / request.seq_len, "sequence"), request.seq_len);
    Rows prices({"part of the recipe", "costs_ms", "share_pct", "off with"});
    for (const auto& [part, off_with, saved] : recipe_prices(model(), request, platform(), step()))
      prices.add({part, milliseconds(saved), percent(saved / seconds), off_with});
    out.title = fmt::format("Training {}: {}", file_label(model().name), sequences);
    if (out.for_page) return explain_page(prices, out);

    out.heading =
        fmt::format("A training step of {} in {}, on {} {}: tp {}, dp {}", model().name,
                    name(step().dtype), gpus(), platform().name(), request.tp, request.dp);
    out.setup =
        fmt::format("{}, in {} for each replica", sequences,
                    step().passes == 1 ? "one pass" : fmt::format("{} passes", step().passes));
    out.add("", by_part(*steps_));
    out.add({{"speed-up", fmt::format("{:.2f}x over bf16{}", steps_->bf16.seconds() / seconds,
                                      steps_->fp8 ? fmt::format(", and {:.2f}x over fp8",
                                                                steps_->fp8->seconds() / seconds)
                                                  : "")},
             {"limiter", std::string(label(step().limiters.largest()))},
             {"energy", shown(step().joules) + " J for a step, on all GPUs"}});
    if (request.price > 0)
      out.passages.back().facts.push_back(
          {"cost", shown(number_in(cost())) + " for a million tokens"});
    if (!prices.empty()) out.add("", prices);
  }

 private:
  [[nodiscard]] const TrainStep& step() const { return steps_->own; }
  [[nodiscard]] Count gpus() const { return request.tp * request.dp; }
  [[nodiscard]] double rate() const { return real(step().tokens) / step().seconds(); }
  [[nodiscard]] Cell cost() const { return cost_per_million_tokens(request.price, gpus(), rate()); }
  [[nodiscard]] bool fits() const { return step().memory_bytes() <= platform().gpu().dram.size; }

  Verdict solve_model(StudyRow& row) override {
    const TrainStep& own = steps_.emplace(request, model(), platform()).own;
    const double seconds = own.seconds();
    row.put(milliseconds(seconds));
    for (const TrainPart part : kEvery<TrainPart>) row.put(milliseconds(own.parts[part]));
    row.put({figure(rate()), figure(own.flop / seconds / kTera),
             ratio(steps_->bf16.seconds() / seconds),
             steps_->fp8 ? Cell(ratio(steps_->fp8->seconds() / seconds)) : Cell(),
             gigabytes(own.memory_bytes()), gigabytes(own.activation_bytes), fits(),
             name(own.dtype), own.first_bf16, own.last_bf16, cost()});
    return {seconds, own.joules, own.limiters};
  }

  void explain_page(const Rows& prices, Explanation& out) const {
    const TrainStep& own = step();
    std::string text = fmt::format("On {} {}, a step in {} takes {}, for {:.0f} tokens a second.",
                                   gpus(), file_label(platform().name()), name(own.dtype),
                                   shown_time(own.seconds()), rate());
    std::vector<std::pair<std::string, Amounts<TrainPart>>> parts;
    for (const TrainStep* other : steps_->distinct()) {
      parts.emplace_back(name(other->dtype), other->parts);
      if (other->dtype != own.dtype)
        text += fmt::format(" It is {:.2f}x as fast as {}.", other->seconds() / own.seconds(),
                            name(other->dtype));
    }
    text += ' ' + largest_part(own.parts);
    if (own.parts[TrainPart::quantize] > 0)
      text += fmt::format(" The casts take {:.0f}%.",
                          kPercent * own.parts[TrainPart::quantize] / own.seconds());
    out.summary = {fmt::format("{} It needs {:.0f} GB on each GPU, {} {:.0f} GB.", text,
                               own.memory_bytes() / kGiga, fits() ? "of" : "and so does not fit in",
                               platform().gpu().dram.size / kGiga)};
    out.exhibits = {parts_chart(
        "dtype",
        "Only the linear layers change their type. Communication is what no other work hides.",
        parts)};
    if (!prices.empty()) {
      out.exhibits.push_back({"What the recipe costs",
                              "What the step would save without each part.", shared(prices),
                              Bars{"part of the recipe", {"costs_ms"}}});
    }
    out.exhibits.push_back({"Precisions", "", out.exhibits.front().rows});
  }

  std::optional<TrainComparison> steps_;
};

}  // namespace

StudyInfo train_study() {
  return declare<TrainStudy>(
      {.name = "train",
       .summary = "Predict a training step by part, and what FP8 or FP4 gains over BF16",
       .examples =
           {"train --hw b200 --model llama3-8b --dtype nvfp4 --seq-len 8192 --batch 8 --dp 8",
            "train --hw gb300 --model nemotron-h-12b --dtype nvfp4 --seq-len 8192 --batch 736 --dp "
            "32 --micro-batch 1",
            "sweep train --hw b200,b300 --model llama3-8b --dtype fp8,mxfp8,nvfp4 --seq-len 8192 "
            "--dp 8"},
       .results = words_of(
           "step_ms gemm_ms quantize_ms attention_ms scan_ms other_ms optimizer_ms "
           "communication_ms "
           "tokens_per_s tflops speedup_over_bf16 speedup_over_fp8 memory_gb activations_gb fits "
           "used_dtype used_first_bf16 used_last_bf16 validated cost_per_million_tokens"),
       .headline = {"step_ms", "gemm_ms", "quantize_ms", "tokens_per_s", "speedup_over_bf16",
                    "speedup_over_fp8", "fits", "cost_per_million_tokens"},
       .metric = "step_ms"});
}

}  // namespace warpline
