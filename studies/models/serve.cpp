// `serve`: latency and throughput under continuous batching, or the best ways to meet a target.
#include <cmath>

#include <fmt/core.h>

#include "studies/evidence_text.hpp"
#include "studies/kernel_notes.hpp"
#include "studies/models/model_study.hpp"
#include "studies/models/pareto.hpp"
#include "studies/models/parts.hpp"
#include "studies/models/serve_evidence.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

class ServeStudy final : public ModelStudy<ServeRequest> {
 public:
  std::optional<Rows> listed_rows(StudyRow& row) override {
    if (!request.has_target()) return std::nullopt;
    Rows rows(row.columns());
    for (const Serving& point : front_.points) {
      row.finish(put_results(point, row));
      rows.add(row.cells());
    }
    return rows;
  }

  [[nodiscard]] Sentences warnings() const override {
    Sentences warnings = ModelStudy::warnings();
    append(warnings, front_.warnings);
    const Serving& point = chosen();
    if (point.running < point.concurrency) {
      warnings.push_back(
          fmt::format("{} lets only {} of concurrency '{}' run at once; TTFT counts the wait",
                      name(point.limit), point.running, point.concurrency));
    }
    const Policy policy = *point.deployment.policy;
    if (model().experts > 0 && info(policy).decode_only && point.routed_as != policy) {
      warnings.push_back(fmt::format(
          "every step holds prefill, so policy '{}' is never used; see --prefill", name(policy)));
    }
    return warnings;
  }

  /// Of the mean step, over the kinds that the server runs.
  [[nodiscard]] Sentences notes() const override {
    const DeployedModel deployed(chosen().deployment, model(), platform());
    Plan mean;
    double seconds = 0;
    for (const StepKind& step : chosen().steps) {
      for (Segment& segment : deployed.plan(step.shape, step.policy, step.dispatch).segments)
        mean.segments.emplace_back(std::move(segment)).runs = step.share;
      seconds += step.share * step.seconds;
    }
    return kernel_notes(mean, seconds, platform());
  }

  [[nodiscard]] std::string evidence() const override {
    return serving_evidence(request, chosen(), platform());
  }

  void explain(Explanation& out) const override {
    if (out.for_page) return explain_page(out);
    const Serving& point = chosen();
    out.heading =
        fmt::format("{} in {} with {} cache, on {}", model().name, name(point.dtype),
                    name(point.kv_dtype), describe_gpus(point.deployment.gpus, platform()));
    out.setup = fmt::format("{} tokens in and {} out{}", request.input_len, request.output_len,
                            request.prefill ? "" : ", with prefill elsewhere");
    if (request.has_target()) {
      return out.add(
          fmt::format(
              "Of {} tried, these meet the target, and none has both a lower TPOT and more output",
              counted(front_.tried, "way")),
          front_table());
    }
    out.setup += fmt::format(", for {}; {}", counted(point.concurrency, "user"),
                             describe_layout(point.deployment, model()));
    out.add({{"TTFT", shown(milliseconds(point.ttft).value) + " ms"},
             {"TPOT", shown(milliseconds(point.tpot()).value) + " ms" + interval_words()},
             {"throughput", fmt::format("{:.0f} output tokens/s, {:.0f} for each GPU", rate(point),
                                        gpu_rate(point))},
             {"batch",
              fmt::format("{}{}", point.running,
                          point.running < point.concurrency
                              ? fmt::format(", as {} allows; the others queue", name(point.limit))
                              : "")},
             {"memory",
              fmt::format("{:.1f} GB of weights and {:.1f} GB of cache on a GPU, of {:.0f} GB",
                          point.weight_bytes / kGiga, point.cache_bytes / kGiga,
                          platform().gpu().dram.size / kGiga)},
             {"limiter", std::string(label(point.limiters.largest()))},
             {"energy", shown(point.watts / rate(point)) + " J for each output token"}});
    if (request.price > 0)
      out.passages.back().facts.push_back(
          {"cost", shown(number_in(cost(point))) + " for a million output tokens"});
    Rows parts({"part of TPOT", "time_ms", "share_pct"});
    const auto add = [&](std::string_view part, double seconds) {
      if (seconds > 0) parts.add({part, milliseconds(seconds), percent(seconds / point.tpot())});
    };
    for (const StepPart part : kServingParts) add(name(part), point.parts[part]);
    add("of these, others' prompts", point.prefill);
    out.add("", parts);
  }

 private:
  /// With a target, the point of the front with most throughput.
  [[nodiscard]] const Serving& chosen() const { return front_.points.back(); }
  /// Output tokens a second.
  [[nodiscard]] double rate(const Serving& point) const {
    return point.requests_per_second * real(request.output_len);
  }
  [[nodiscard]] double gpu_rate(const Serving& point) const {
    return rate(point) / real(point.deployment.gpus);
  }
  [[nodiscard]] Cell cost(const Serving& point) const {
    return cost_per_million_tokens(request.price, point.deployment.gpus, rate(point));
  }

  /// To follow the TPOT; empty if no published run is like this one.
  [[nodiscard]] std::string interval_words() const {
    const std::optional<ErrorInterval> interval = published_interval(request, chosen(), platform());
    if (!interval) return {};
    return fmt::format(" ({} to {}, by the errors of 8 in 10 published runs)",
                       shown_time(interval->low), shown_time(interval->high));
  }

  Verdict solve_model(StudyRow& row) override {
    front_ = serve_or_search(request, model(), platform());
    return put_results(chosen(), row);
  }

  /// The row's time is TPOT, and its energy is that of one output token.
  Verdict put_results(const Serving& point, StudyRow& row) const {
    const Deployment& used = point.deployment;
    row.put({milliseconds(point.ttft), milliseconds(point.tpot()), figure(rate(point)),
             figure(rate(point) + point.requests_per_second * real(request.input_len)),
             figure(gpu_rate(point)), point.running, name(point.limit),
             gigabytes(point.weight_bytes), gigabytes(point.cache_bytes),
             milliseconds(point.prefill)});
    for (const StepPart part : kServingParts) row.put(milliseconds(point.parts[part]));
    const auto with_experts = [&](const Cell& cell) { return model().experts > 0 ? cell : Cell(); };
    row.put({used.gpus, used.tp, used.dp, with_experts(used.ep), point.concurrency,
             with_experts(figure(used.replication)), with_experts(name(*used.policy)),
             point.dispatch ? Cell(name(*point.dispatch)) : Cell(), name(point.dtype),
             name(point.kv_dtype), cost(point)});
    const std::optional<ErrorInterval> interval = published_interval(request, point, platform());
    for (const Cell& cell : interval_cells(interval)) row.put(cell);
    return {point.tpot(), point.watts / rate(point), point.limiters, interval.has_value()};
  }

  [[nodiscard]] Rows front_table() const {
    Rows rows(
        words_of("tpot_ms ttft_ms tokens/s/GPU concurrency tp dp ep replication policy cost/M"));
    for (const Serving& point : front_.points) {
      const Deployment& used = point.deployment;
      rows.add({milliseconds(point.tpot()), milliseconds(point.ttft), figure(gpu_rate(point)),
                point.concurrency, used.tp, used.dp, model().experts > 0 ? Cell(used.ep) : Cell(),
                used.ep > 1 ? Cell(figure(used.replication)) : Cell(),
                used.ep > 1 ? Cell(name(*used.policy)) : Cell(), cost(point)});
    }
    return rows;
  }

  /// The same deployment under fewer and more users.
  [[nodiscard]] std::vector<Serving> by_concurrency() const {
    const DeployedModel deployed(request.run, model(), platform());
    std::vector<Serving> points{chosen()};
    for (Count users = 1; users <= std::max<Count>(4 * chosen().running, 64); users *= 2) {
      if (users == chosen().concurrency) continue;
      Serving point = serve(deployed, request, *deployed.deployment().policy, users);
      if (point.running < users) break;
      points.push_back(std::move(point));
    }
    std::ranges::sort(points, {}, &Serving::concurrency);
    return points;
  }

  [[nodiscard]] Exhibit front_chart() const {
    Rows rows(
        words_of("tpot_ms ttft_ms output_tokens_per_s_per_gpu concurrency layout replication"));
    Dots dots{"tpot_ms",     "output_tokens_per_s_per_gpu", "layout",
              "concurrency", Dots::Axes::y_from_zero,       {{}}};
    for (const Serving& point : request.has_target() ? front_.points : by_concurrency()) {
      const Deployment& used = point.deployment;
      if (point.tpot() == chosen().tpot()) dots.marked_row = rows.size();
      dots.guides.front().points.emplace_back(milliseconds(point.tpot()).value, gpu_rate(point));
      rows.add({milliseconds(point.tpot()), milliseconds(point.ttft), figure(gpu_rate(point)),
                point.concurrency,
                describe_layout(used, model()) +
                    (used.ep > 1 ? fmt::format(", {}", name(*used.policy)) : ""),
                used.ep > 1 ? Cell(figure(used.replication)) : Cell()});
    }
    if (const double target = milliseconds(request.max_tpot).value; target > 0)
      dots.guides.push_back({{{target, -INFINITY}, {target, INFINITY}}, "target", true});
    return {request.has_target() ? "Pareto front" : "Latency against throughput",
            std::string(request.has_target()
                            ? "The ways that meet the target, and that no other beats in both."
                            : "The same deployment under other numbers of users. The large dot is "
                              "the one asked for.") +
                " A dot's label is its count of users.",
            shared(rows), dots};
  }

  void explain_page(Explanation& out) const {
    const Serving& point = chosen();
    std::vector<std::string> targets;
    if (request.max_tpot > 0) targets.push_back("a TPOT of " + shown_time(request.max_tpot));
    if (request.max_ttft > 0) targets.push_back("a TTFT of " + shown_time(request.max_ttft));
    out.title = fmt::format("Serving {}: {} tokens in and {} out", file_label(model().name),
                            request.input_len, request.output_len);
    out.summary = {fmt::format(
        "On {}, {} {} ({}): TPOT is {} and TTFT {}, and each GPU gives {:.0f} output tokens a "
        "second. {}",
        describe_gpus(point.deployment.gpus, platform()),
        targets.empty()
            ? "there are"
            : fmt::format("the most throughput within {} comes with", join(targets, " and ")),
        counted(point.concurrency, "user"), describe_layout(point.deployment, model()),
        shown_time(point.tpot()) + interval_words(), shown_time(point.ttft), gpu_rate(point),
        largest_part(point.parts))};
    if (request.price > 0)
      out.summary.back() +=
          fmt::format(" A million output tokens cost {}.", shown(number_in(cost(point))));
    const Exhibit front = front_chart();
    out.exhibits = {
        front,
        parts_chart<StepPart>("concurrency", "Of the mean step that a decoding request sees.",
                              {{counted(point.concurrency, "user"), point.parts}}),
        {"Points", "", front.rows}};
  }

  ParetoFront front_;
};

}  // namespace

StudyInfo serve_study() {
  return declare<ServeStudy>(
      {.name = "serve",
       .summary = "Predict TTFT, TPOT and throughput of a server, or search for a latency target",
       .examples = {"serve --hw h200 --model llama3-70b --tp 4 --dtype fp8 --input-len 1024 "
                    "--output-len 1024 --concurrency 64",
                    "serve --hw b200 --model qwen3-235b-a22b --gpus 8 --input-len 1024 "
                    "--output-len 2048 --max-tpot 30ms",
                    "sweep serve --hw h200,b200 --model llama3-70b --tp 2:8:x2 --input-len 1024 "
                    "--output-len 1024 --concurrency 4:256:x4"},
       .results = words_of(
           "ttft_ms tpot_ms output_tokens_per_s total_tokens_per_s output_tokens_per_s_per_gpu "
           "running batch_limit weights_gb cache_gb prefill_ms " +
           serving_part_columns() +
           " used_gpus used_tp used_dp used_ep used_concurrency used_replication used_policy "
           "used_dispatch used_dtype used_kv_dtype cost_per_million_tokens time_low_us "
           "time_high_us"),
       .headline = {"ttft_ms", "tpot_ms", "output_tokens_per_s_per_gpu", "running", "batch_limit",
                    "cost_per_million_tokens"},
       .metric = "tpot_ms",
       .cause = "batch_limit"});
}

}  // namespace warpline
