// `prefill`: the time for a whole model to read one prompt.
#include "studies/kernel_notes.hpp"
#include "studies/models/model_study.hpp"
#include "workloads/plan/schedule.hpp"
#include "workloads/plan/sharding.hpp"
#include "workloads/transformer/lower.hpp"

namespace warpline {
namespace {

struct PrefillRequest {
  std::string model;
  Count seq_len = 0;
  Count tp = 1;

  static const Schema<PrefillRequest>& schema() {
    using R = PrefillRequest;
    static const auto schema =
        Schema<R>()
            .add("model", &R::model, "a preset, a TOML file or a config.json", required({}))
            .add("seq_len", &R::seq_len, "tokens of the prompt", required(between(1, 1 << 24)))
            .add("tp", &R::tp, "tensor-parallel GPUs", between(1, 64));
    return schema;
  }
};

class PrefillStudy final : public StudyOf<PrefillRequest> {
 public:
  [[nodiscard]] Sentences notes() const override {
    return kernel_notes(plan_, verdict().seconds, platform());
  }

 private:
  Verdict solve(StudyRow& row) override {
    const Model& model = models_.get(request.model);
    require_given("prefill", {{"seq_len", request.seq_len}});
    const Sequences prompt{.count = 1, .q_len = request.seq_len, .kv_len = request.seq_len};
    plan_ = lower_model(model, {.parallelism = {.tp = request.tp}, .batch = {.prompts = prompt}});
    add_tensor_collectives(plan_, request.tp);
    const Cost cost = schedule(plan_, platform());
    row.put({figure(real(request.seq_len) / cost.seconds), gigabytes(Memory(plan_).weight_bytes)});
    return {cost.seconds, cost.joules, cost.limiters};
  }

  ModelCache models_;
  Plan plan_;
};

}  // namespace

StudyInfo prefill_study() {
  return declare<PrefillStudy>(
      {.name = "prefill",
       .summary = "Predict the time for a whole model to read one prompt",
       .examples = {"prefill --hw h100 --model llama3-70b --seq-len 8K --tp 8"},
       .results = {"tokens_per_s", "weights_gb"},
       .headline = {"time_us", "limiter", "tokens_per_s"}});
}

}  // namespace warpline
