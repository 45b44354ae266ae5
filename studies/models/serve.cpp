// `serve`: latency and throughput under continuous batching, or the best ways to meet a target.
#include <fmt/core.h>

#include "studies/kernel_notes.hpp"
#include "studies/models/model_study.hpp"
#include "studies/serving/explain.hpp"

namespace warpline {
namespace {

class ServeStudy final : public ModelStudy<ServeRequest> {
 public:
  void take_options(Arguments& /*arguments*/, const Context& context) override {
    progress_ = context.progress;
  }

  std::optional<Rows> listed_rows(StudyRow& row) override {
    if (!request.has_target()) return std::nullopt;
    Rows rows(row.columns());
    for (const Serving& point : front_.points) {
      row.finish(put_serving(chosen().with(point), row));
      rows.add(row.cells());
    }
    return rows;
  }

  [[nodiscard]] Sentences warnings() const override {
    Sentences warnings = ModelStudy::warnings();
    append(warnings, front_.warnings);
    append(warnings, overload_words(chosen()));
    const Serving& point = chosen().point;
    if (!point.run && point.running < point.concurrency) {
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

  /// The kernels' notes, weighted by how often the server runs each kind of step.
  [[nodiscard]] Sentences notes() const override {
    const Serving& point = chosen().point;
    const DeployedModel deployed(point.deployment, model(), platform(), {point.queue.pp});
    Plan mean;
    double seconds = 0;
    for (const StepKind& step : point.steps) {
      for (Segment& segment : deployed.plan(step.shape, step.policy, step.dispatch).segments)
        mean.segments.emplace_back(std::move(segment)).runs = step.share;
      seconds += step.share * step.seconds;
    }
    Sentences notes = kernel_notes(mean, seconds, platform());
    if (point.run && point.run->offered_rate == 0 && point.concurrency > 1 &&
        request.traffic.length_spread == 0 && request.traffic.requests.empty()) {
      notes.emplace_back(
          "With equal lengths, users end and start again together, which makes TTFT several times "
          "as long. Most benchmarks vary them, as --length-spread 0.111 does.");
    }
    return notes;
  }

  [[nodiscard]] std::string evidence() const override {
    return serving_evidence(request, chosen().point, model(), platform());
  }

  void explain(Explanation& out) const override {
    (out.for_page ? draw_serving : explain_serving)(chosen(), front_, out);
  }

 private:
  /// With a target, the point of the front with most throughput.
  [[nodiscard]] ServedPoint chosen() const {
    return {request, model(), platform(), front_.points.back()};
  }

  Verdict solve_model(StudyRow& row) override {
    front_ = serve_or_search(request, model(), platform(), progress_);
    return put_serving(chosen(), row);
  }

  ServingProgress progress_;
  ParetoFront front_;
};

}  // namespace

StudyInfo serve_study() {
  return declare<ServeStudy>(
      {.name = "serve",
       .summary = "Predict TTFT, TPOT and throughput of a server, or search for a latency target",
       .examples =
           {"serve --hw h200 --model llama3-70b --tp 4 --dtype fp8 --engine vllm "
            "--input-len 1024 --output-len 1024 --concurrency 64",
            "serve --hw h100 --model llama3-8b --engine sglang --input-len 2000 --output-len "
            "200 --length-spread 0.5 --arrival-rate 8 --slo-ttft 500ms",
            "serve --hw b200 --model qwen3-235b-a22b --gpus 8 --input-len 1024 "
            "--output-len 2048 --max-tpot 30ms",
            "sweep serve --hw h200,b200 --model llama3-70b --tp 2:8:x2 --input-len 1024 "
            "--output-len 1024 --concurrency 4:256:x4"},
       .results = serving_columns(),
       .headline = {"ttft_ms", "tpot_ms", "output_tokens_per_s_per_gpu", "running", "batch_limit",
                    "cost_per_million_tokens"},
       .metric = "tpot_ms",
       .cause = "batch_limit"});
}

}  // namespace warpline
