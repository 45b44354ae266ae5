// `dropout`: compares ways to generate attention dropout's random numbers.
#include <cmath>

#include <fmt/core.h>

#include "studies/kernel_notes.hpp"
#include "studies/models/dropout_ways.hpp"
#include "studies/models/model_study.hpp"
#include "studies/timeline.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

class DropoutStudy final : public ModelStudy<DropoutRequest> {
 public:
  [[nodiscard]] Sentences notes() const override {
    return kernel_notes(result_[best_].plan, result_.seconds(best_), platform());
  }
  [[nodiscard]] std::string evidence() const override { return std::string(kInterferenceEvidence); }
  [[nodiscard]] std::shared_ptr<const ScheduledGraph> timeline() const override {
    return shared(ScheduledGraph{result_.overlap.graph, result_.overlap.together});
  }

  void explain(Explanation& out) const override {
    if (out.for_page) return explain_page(out);
    const ModelRun& run = request.run;
    out.heading =
        fmt::format("Attention dropout in one block of {}{}{}, on {}", model().name,
                    request.heads > 0 ? fmt::format(" scaled to {} heads", request.heads) : "",
                    run.tp > 1 ? fmt::format(", one GPU of {}", run.tp) : "", platform().name());
    out.setup = fmt::format(
        "{}, {} x {} tokens, {} mask ({}), {} with {} attention; Philox4x32 with {} and {} bits an "
        "element",
        request.training ? "Forward and backward" : "Forward", run.batch, run.seq_len,
        request.causal ? "causal" : "full", describe(result_.kind, model()),
        name(result_.types.dtype), name(result_.types.attention),
        counted(request.philox.rounds, "round"), request.philox.bits);
    const auto line = [&](DropoutWay way, const std::string& remark) {
      return Fact{std::string(name(way)),
                  fmt::format("{:>10} us  {:.2f}x  {}", shown(seconds(way) / kMicro),
                              seconds(way) / seconds(none), remark)};
    };
    out.add(
        {{"no dropout", fmt::format("{:>10} us", shown(seconds(none) / kMicro))},
         line(sequential,
              fmt::format("{} us of RNG; reading the mask makes attention {:.2f}x as long",
                          shown(result_.rng_seconds / kMicro), result_.stored_attention_slowdown)),
         line(fused,
              fmt::format("RNG makes attention {:.2f}x as long", result_.fused_attention_slowdown)),
         line(overlap,
              fmt::format(
                  "{} us of RNG is exposed; the GEMMs take {:.2f}x as long{}",
                  shown(result_.exposed_seconds / kMicro), result_.gemm_slowdown,
                  result_.contended.empty() ? "" : fmt::format(" ({})", result_.contended)))});
    out.add(
        {{"speed-up",
          fmt::format("overlap runs at {:.2f}x the speed of sequential, and {:.2f}x that of fused",
                      seconds(sequential) / seconds(overlap), seconds(fused) / seconds(overlap))},
         {"mask", mask_line()},
         {"choose", std::string(name(best_))}});
    out.add(
        fmt::format("The overlap{}, with room on each SM for {} of the generator",
                    result_.chunks > 1 ? " of one chunk" : "", counted(result_.carve_out, "CTA")),
        corun_table(result_.overlap));
  }

 private:
  using enum DropoutWay;

  [[nodiscard]] double seconds(DropoutWay way) const { return result_.seconds(way); }

  /// The row's time, limiter and energy are those of the way that it recommends.
  Verdict solve_model(StudyRow& row) override {
    result_ = compare_dropout(model(), request, platform());
    best_ = best_way(seconds(sequential), seconds(fused), seconds(overlap), result_.mask_fits);
    for (const DropoutWay way : kEvery<DropoutWay>) row.put(microseconds(seconds(way)));
    row.put({ratio(seconds(sequential) / seconds(overlap)),
             ratio(seconds(fused) / seconds(overlap)), name(best_),
             microseconds(result_.rng_seconds), microseconds(result_.exposed_seconds),
             ratio(result_.gemm_slowdown),
             result_.rng_slowdown > 0 ? Cell(ratio(result_.rng_slowdown)) : Cell(),
             ratio(result_.stored_attention_slowdown), ratio(result_.fused_attention_slowdown),
             result_.contended, rounded(result_.mask_bytes), Number{std::round(result_.held_bytes)},
             result_.chunks, result_.carve_out, name(result_.types.dtype),
             name(result_.types.attention)});
    const Cost& cost = result_[best_].cost;
    return {cost.seconds, cost.joules, cost.limiters};
  }

  [[nodiscard]] std::string mask_line() const {
    const auto size = [](double bytes) { return format_quantity(bytes, Dimension::bytes, 3); };
    std::string text = size(result_.mask_bytes) + " for each block";
    if (result_.chunks > 1)
      text += fmt::format(", in {} chunks of up to {}", result_.chunks, size(result_.held_bytes));
    if (request.training && request.backward_mask == BackwardMask::reread) {
      text += fmt::format("; {} for all, kept until backward reads them", size(result_.held_bytes));
    }
    return result_.mask_fits ? text
                             : text + ". That is over --mask-memory, which leaves only fused";
  }

  [[nodiscard]] static std::string_view in_words(DropoutWay way) {
    return way == sequential ? "make the dropout mask before attention"
           : way == fused    ? "fuse dropout into attention"
                             : "make the dropout mask beside the GEMMs";
  }

  [[nodiscard]] Exhibit ways_table() const {
    Rows rows(words_of("way time_us added_by_dropout_pct speedup_over_sequential"));
    for (const DropoutWay way : {none, sequential, fused, overlap}) {
      rows.add({way == none ? "no dropout" : name(way), microseconds(seconds(way)),
                percent(seconds(way) / seconds(none) - 1),
                ratio(seconds(sequential) / seconds(way))});
    }
    return {.title = "The ways compared", .rows = shared(std::move(rows)), .leads = true};
  }

  void explain_page(Explanation& out) const {
    out.title = fmt::format("Attention dropout in one block of {}: {} x {} tokens",
                            file_label(model().name), request.run.batch, request.run.seq_len);
    const double best = seconds(best_);
    out.answer = fmt::format("On {}, {}: the block then takes {}{}.", file_label(platform().name()),
                             in_words(best_), shown_time(best),
                             result_.mask_fits ? "" : ", and a stored mask does not fit in memory");
    const DropoutWay rival = best_ == sequential ? overlap : sequential;
    out.figures = {{"Block time", shown_time(best), "with the best way", 1 / best},
                   {"Best way", std::string(name(best_)),
                    fmt::format("{:.2f}x as fast as {}", seconds(rival) / best, name(rival))},
                   {"Dropout adds", fmt::format("{:.1f}%", kPercent * (best / seconds(none) - 1)),
                    fmt::format("to {} without it", shown_time(seconds(none)))},
                   {"Random numbers", shown_time(result_.rng_seconds), "when they run alone"}};
    out.summary = {fmt::format(
        "When the random numbers overlap the GEMMs, {} of their time is still exposed, and the "
        "GEMMs take {:.2f}x as long{}.",
        result_.exposed_seconds > 0 ? shown_time(result_.exposed_seconds) : "none",
        result_.gemm_slowdown,
        result_.contended.empty() ? ""
                                  : fmt::format(", mostly for want of {}", result_.contended))};
    Rows spans;
    for (const DropoutWay way : {none, sequential, fused}) {
      const Plan& plan = result_[way].plan;
      const Segment& block = plan.segments.front();
      add_spans(spans, way == none ? "no dropout" : name(way), block.graph,
                in_turn(block.graph, platform(), plan.conditions), true, block.runs);
    }
    add_spans(spans, name(overlap), result_.overlap.graph, result_.overlap.together.timeline, false,
              real(result_.chunks));
    std::string note = "From the end of one attention to the end of the next.";
    if (result_.chunks > 1)
      note += fmt::format(" The mask is made in {} chunks, whose times are drawn summed.",
                          result_.chunks);
    const auto rows = shared(spans);
    out.exhibits = {{"Timelines", note, rows, Spans{}}, {"Operations", "", rows}, ways_table()};
  }

  DropoutComparison result_;
  DropoutWay best_ = none;
};

}  // namespace

StudyInfo dropout_study() {
  return declare<DropoutStudy>(
      {.name = "dropout",
       .summary =
           "Compare attention dropout made in turn, fused into attention, and beside the GEMMs",
       .examples =
           {"dropout --hw h100 --model llama3-70b --seq-len 32768 --dtype fp8",
            "dropout --hw b200 --model gpt3-175b --seq-len 8192 --causal --bits 8 --training",
            "sweep dropout --hw h100 --model llama3-70b --dtype fp8 --seq-len 2048:262144:x2"},
       .results = words_of(
           "none_us sequential_us fused_us overlap_us speedup_over_sequential speedup_over_fused "
           "recommendation rng_us exposed_rng_us gemm_slowdown rng_slowdown "
           "stored_attention_slowdown "
           "fused_attention_slowdown contended mask_bytes held_bytes chunks used_carve_out "
           "used_dtype "
           "used_kv_dtype validated"),
       .headline = {"none_us", "sequential_us", "fused_us", "overlap_us", "speedup_over_sequential",
                    "speedup_over_fused", "exposed_rng_us", "recommendation"},
       .metric = "speedup_over_sequential",
       .cause = "recommendation",
       .adjust = [](Command& command) { command.has_timeline = true; }});
}

}  // namespace warpline
