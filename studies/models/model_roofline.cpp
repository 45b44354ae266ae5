// `report model`: the rooflines of every layer and the output head.
#include <fmt/core.h>

#include "studies/commands.hpp"
#include "studies/evidence_text.hpp"
#include "studies/kernel_notes.hpp"
#include "studies/models/block_request.hpp"
#include "studies/models/model_study.hpp"
#include "studies/question.hpp"
#include "studies/wording.hpp"
#include "workloads/plan/schedule.hpp"

namespace warpline {
namespace {

constexpr Count kUsualTokens = 4096;
constexpr std::string_view kUsualGpu = "h100";

class ModelRooflineStudy final : public ModelStudy<BlockRequest> {
 public:
  void take_options(Arguments& arguments, const Context& /*context*/) override {
    arguments.given.insert(arguments.given.begin(), {"hw", std::string(kUsualGpu)});
    request.run.seq_len = kUsualTokens;
    also_decodes_ = !arguments.find("phase");
  }

  [[nodiscard]] Sentences warnings() const override {
    Sentences warnings = ModelStudy::warnings();
    const double weights = Memory(plan_).weight_bytes;
    if (weights > platform().gpu().dram.size) {
      warnings.push_back(
          fmt::format("the weights take about {:.0f} GB, and {} has {:.0f} GB; --tp divides them",
                      weights / kGiga, platform().name(), platform().gpu().dram.size / kGiga));
    }
    return warnings;
  }
  [[nodiscard]] Sentences notes() const override {
    return kernel_notes(plan_, verdict().seconds, platform());
  }
  [[nodiscard]] std::string evidence() const override {
    return "Every layer and the output head are timed in turn; decode is one step, for the last "
           "token. " +
           no_evidence_for("such a pass", platform());
  }

  void explain(Explanation& out) const override {
    if (!out.for_page) return;
    out.title = describe_run(model(), request);
    const auto add = [&](BlockPhase phase) {
      BlockRequest own = request;
      own.phase = phase;
      if (phase != request.phase) {  // one token after the prefill's context
        own.run.seq_len = or_else(std::exchange(own.kv_len, 0), own.run.seq_len);
        own.decode_batch = 0;
      }
      Analysis& analysis = out.analyses.emplace_back(
          Analysis{.label = fmt::format("{} in {}", file_label(platform().name()), name(phase)),
                   .phase = name(phase)});
      analysis.add(plan_whole_model(model(), own), out.platforms.back());
      analysis.complete();
    };
    add(request.phase);
    if (also_decodes_) add(BlockPhase::decode);
  }

 private:
  Verdict solve_model(StudyRow& /*row*/) override {
    plan_ = plan_whole_model(model(), request);
    const Cost cost = schedule(plan_, platform());
    return {cost.seconds, cost.joules, cost.limiters};
  }

  bool also_decodes_ = false;
  Plan plan_;
};

}  // namespace

Command model_roofline_command() {
  static const StudyInfo info = declare<ModelRooflineStudy>(
      {.name = "model",
       .summary = "The rooflines of a whole model, in prefill and in decode",
       .examples = {"model path/to/config.json --hw h100,b200 --tp 8"}});
  Command command = study_command(info);
  std::erase_if(command.options, [](const Option& option) {
    return option.name == "layer" || option.name == "streams";
  });
  command.option("model")->arity = Arity::positional;
  command.option("hw")->help = fmt::format("a built-in GPU or a TOML file (default {})", kUsualGpu);
  command.option("seq_len")->help = fmt::format("tokens of a sequence (default {})", kUsualTokens);
  command.option("phase")->help = "prefill, decode or training (default the first two)";
  return command;
}

}  // namespace warpline
