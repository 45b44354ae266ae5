// `block`: one transformer block, operation by operation.
#include <fmt/core.h>

#include "studies/evidence_text.hpp"
#include "studies/kernel_notes.hpp"
#include "studies/models/block_request.hpp"
#include "studies/models/model_study.hpp"
#include "studies/wording.hpp"
#include "workloads/plan/schedule.hpp"

namespace warpline {
namespace {

class BlockStudy final : public ModelStudy<BlockRequest> {
 public:
  std::optional<Rows> listed_rows(StudyRow& /*row*/) override {
    const Timeline& timeline = prediction_.timeline;
    Rows rows({"name", "op", "impl", "problem", "stream", "time_us", "limiter", "tflops",
               "clock_mhz", "start_us", "end_us", "critical", "contended", "validated",
               "energy_j"});
    for (TaskId id = 0; const Node& node : layer().graph) {
      const TaskTimes& times = timeline.tasks[id];
      const double seconds = times.end - times.start;
      const Operation& operation = operation_of(node.item);
      const auto [lowered, alone] = predict(node.item, platform());
      Case as_run = node.item;
      as_run.run = plan_.conditions;
      const std::string_view contended = prediction_.contended(id);
      rows.add({node.name, operation.name, lowered.impl, operation.describe_problem(node.item),
                node.stream, microseconds(seconds), name(times.alone.limiter()),
                figure(lowered.roofline.flop / seconds / kTera),
                Number{times.alone.clock_hz / kMega, 4}, microseconds(times.start),
                microseconds(times.end), contains(timeline.critical_path, id), contended,
                contended.empty() && evidence_for(as_run, lowered, platform()).applies,
                joules(times.alone.joules * real(plan_.gpus))});
      ++id;
    }
    return operations_ = rows;
  }

  [[nodiscard]] Sentences warnings() const override {
    Sentences warnings = ModelStudy::warnings();
    append(warnings, plan_.warnings);
    if (request.phase == BlockPhase::training)
      append(warnings, training_type_warnings(model(), request.run.dtype, platform()));
    return warnings;
  }
  [[nodiscard]] Sentences notes() const override {
    return kernel_notes(plan_, cost_.seconds, platform());
  }
  [[nodiscard]] std::string evidence() const override {
    return no_evidence_for(request.streams > 1 ? "a block on two streams" : "a whole block",
                           platform());
  }
  [[nodiscard]] std::shared_ptr<const ScheduledGraph> timeline() const override {
    return shared(ScheduledGraph{layer().graph, prediction_});
  }

  void explain(Explanation& out) const override {
    const ModelRun& run = request.run;
    if (out.for_page) {
      out.title =
          fmt::format("One block's {}, of {}", name(request.phase), describe_run(model(), request));
      out.analyses.emplace_back(Analysis{file_label(platform().name())})
          .add(plan_, out.platforms.back());
      out.analyses.back().complete();
      if (request.streams > 1) open_with_overlap(out);
      return;
    }
    const Count index = layer().layers.front();
    const LayerKind kind = model().kind_of(index);
    out.heading = fmt::format(
        "{}, layer {} ({}; {}), on {}", model().name, index, describe(kind, model()),
        drafts() ? "for multi-token prediction"
                 : fmt::format("{} of its {} are like it", layers_like_it(), model().layers),
        platform().name());
    out.setup = fmt::format("{} of {} x {} tokens in {}, with {} attention{}", name(request.phase),
                            run.batch, run.seq_len, name(layer().types.dtype),
                            name(layer().types.attention),
                            run.tp > 1 ? "; " + describe_shard(request) : "");
    Rows table({"operation", "time_us", "share_pct", "limiter", "contended", "critical", "impl",
                "problem"});
    for (std::size_t i = 0; i < operations_.size(); ++i) {
      const auto cell = [&](std::string_view column) { return operations_.at(i, column); };
      table.add({cell("name"), cell("time_us"),
                 percent(number_in(cell("time_us")) * kMicro / cost_.seconds), cell("limiter"),
                 cell("contended"), std::get<bool>(cell("critical")) ? "*" : "", cell("impl"),
                 cell("problem")});
    }
    out.add("", table);
    const Amounts<Category> shares = cost_.alone * (kPercent / cost_.alone.sum());
    const double gemms = shares[Category::gemm] + shares[Category::experts];
    out.add({{"time", fmt::format("{} us: {:.0f}% {}, {:.0f}% attention, {:.0f}% the rest",
                                  shown(cost_.seconds / kMicro), gemms,
                                  shares[Category::experts] > 0 ? "GEMMs and experts" : "GEMMs",
                                  shares[Category::attention],
                                  kPercent - gemms - shares[Category::attention])},
             {"limiter", std::string(name(cost_.limiters.largest()))},
             {"critical path", shown(prediction_.timeline.critical_seconds / kMicro) +
                                   " us, through the operations marked *"}});
  }

 private:
  /// By default the page opens with the sum of the operations' times, which overstates the time on
  /// two streams.
  void open_with_overlap(Explanation& out) const {
    const std::string in_turn = shown_time(out.analyses.back().seconds());
    out.answer = fmt::format("On {}, the block takes {} on {} streams, and {} on one.",
                             file_label(platform().name()), shown_time(cost_.seconds),
                             request.streams, in_turn);
    out.figures = {{"Block time", shown_time(cost_.seconds), "", 1 / cost_.seconds},
                   {"On one stream", in_turn},
                   {"Main limit", std::string(label(cost_.limiters.largest()))}};
    out.caveats = {"The charts time the operations in turn."};
  }

  [[nodiscard]] const Segment& layer() const { return plan_.segments.front(); }
  [[nodiscard]] bool drafts() const { return layer().layers.front() == model().layers; }
  [[nodiscard]] Count layers_like_it() const {
    return drafts() ? model().draft_layers
                    : model().layers_like(model().kind_of(layer().layers.front()));
  }

  Verdict solve_model(StudyRow& row) override {
    using enum Category;
    plan_ = plan_block(model(), request, platform());
    prediction_ = predict(layer().graph, platform(), plan_.conditions);
    cost_ = cost_of(layer().graph, prediction_, plan_.gpus, platform().machine());
    const Amounts<Category>& alone = cost_.alone;
    const Count index = layer().layers.front();
    row.put({microseconds(prediction_.timeline.critical_seconds), microseconds(alone[gemm]),
             microseconds(alone[attention]), microseconds(alone[other] + alone[scan]), index,
             layers_like_it(), name(layer().types.dtype), name(layer().types.attention),
             microseconds(alone[experts]), microseconds(alone[communication])});
    return {cost_.seconds, cost_.joules, cost_.limiters};
  }

  Plan plan_;
  GraphPrediction prediction_;
  Cost cost_;
  Rows operations_;
};

}  // namespace

StudyInfo block_study() {
  return declare<BlockStudy>(
      {.name = "block",
       .summary = "Predict one transformer block of a model, operation by operation",
       .examples =
           {"block --hw h100 --model llama3-70b --seq-len 8192 --tp 8 --dtype fp8",
            "block --hw b200 --model deepseek-v3 --phase decode --batch 64 --seq-len 4096 --tp 8 "
            "--trace block.json",
            "sweep block --hw h100,b200 --model llama3-70b --seq-len 1024:65536:x4 --tp 1:8:x2"},
       .results = {"time_us", "limiter", "critical_path_us", "gemm_us", "attention_us",
                   "elementwise_us", "used_layer", "layers_like_it", "used_dtype", "used_kv_dtype",
                   "validated", "experts_us", "communication_us"},
       .headline = {"time_us", "limiter", "gemm_us", "attention_us", "elementwise_us"},
       .adjust = [](Command& command) { command.has_timeline = true; }});
}

}  // namespace warpline
