// `moe`: routing policies side by side, on one step of a model with experts.
#include <fmt/core.h>

#include "studies/evidence_text.hpp"
#include "studies/kernel_notes.hpp"
#include "studies/models/model_study.hpp"
#include "studies/models/moe_step.hpp"
#include "studies/models/parts.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

struct PolicyStep {
  Policy policy;
  StepTimes times;
};

Cell dispatch_cell(const StepTimes& times) {
  return times.dispatch ? Cell(name(*times.dispatch)) : Cell();
}

Rows gpu_rows(std::span<const PolicyStep> steps) {
  Rows rows(words_of(
      "policy gpu active_experts tokens experts_us slowest_pct limiter energy_j validated"));
  for (const auto& [policy, times] : steps) {
    for (Count gpu = 0; const GpuShare& share : times.layer.gpus) {
      rows.add({name(policy), gpu++, figure(share.active_experts), figure(share.tokens),
                microseconds(share.seconds), percent(share.slowest),
                share.seconds > 0 ? Cell(name(share.limiters.largest())) : Cell(),
                joules(share.joules), false});
    }
  }
  return rows;
}

/// A note for each policy whose routing and communication cost more than it saves in the experts.
Sentences lost_gains(std::span<const PolicyStep> steps) {
  const auto even = std::ranges::find(steps, Policy::eplb, &PolicyStep::policy);
  Sentences notes;
  if (even == steps.end()) return notes;
  for (const auto& [policy, times] : steps) {
    const Amounts<StepPart> more_ms = (times.parts + even->times.parts * -1) * 1e3;
    if (more_ms[StepPart::experts] >= 0 || more_ms.sum() <= 0) continue;
    notes.push_back(fmt::format(
        "{} saves {:.2f} ms in the experts, and loses it: {:+.2f} ms in routing, and {:+.2f} ms in "
        "{}",
        name(policy), -more_ms[StepPart::experts], more_ms[StepPart::routing],
        more_ms[StepPart::dispatch] + more_ms[StepPart::permute] + more_ms[StepPart::combine],
        times.dispatch == Dispatch::all_gather ? "the all-gather, permute and combine"
                                               : "dispatch and combine"));
  }
  return notes;
}

class RoutingStudy final : public ModelStudy<MoeRequest> {
 public:
  /// The command takes a list of policies. solve_model() runs the first, and listed_rows() the
  /// rest.
  void take_options(Arguments& arguments, const Context& /*context*/) override {
    per_gpu_ = arguments.flag("per_gpu");
    const std::string list = arguments.find("policy").value_or(
        arguments.find("assignment") ? "eplb,metro,file" : "eplb,metro,optimal,fastest");
    arguments.take("policy");
    for (const std::string_view text : split(list, ',')) {
      MoeRequest::schema().assign(request, "policy", text);
      policies_.push_back(request.run.policy.value_or(Policy::eplb));
    }
    request.run.policy.reset();
  }

  std::optional<Rows> listed_rows(StudyRow& row) override {
    Rows rows(row.columns());
    for (const Policy policy : policies_) {
      if (!rows.empty()) steps_.push_back({policy, step_->step(policy)});
      request.run.policy = policy;
      row.show_inputs(*this, platform());
      row.finish(put_results(steps_.back().times, row));
      rows.add(row.cells());
    }
    return per_gpu_ ? gpu_rows(steps_) : rows;
  }

  [[nodiscard]] Sentences warnings() const override {
    Sentences warnings = ModelStudy::warnings();
    append(warnings, deployed().warnings());
    if (step_->fits()) return warnings;
    warnings.push_back(
        fmt::format("the cache does not fit: it takes {:.1f} GB of a GPU, and the engine has "
                    "{:.1f} GB left after the weights",
                    step_->cache_bytes() / kGiga, std::max(0.0, deployed().free_bytes()) / kGiga));
    return warnings;
  }
  [[nodiscard]] Sentences notes() const override {
    const StepTimes& best = fastest().times;
    Sentences notes = lost_gains(steps_);
    append(notes, kernel_notes(deployed().plan(step_->shape(), best.policy, best.dispatch),
                               best.seconds(), platform()));
    return notes;
  }
  [[nodiscard]] std::string evidence() const override {
    return no_evidence_for("a whole step", platform());
  }

  void explain(Explanation& out) const override {
    if (out.for_page) return explain_page(out);
    const Deployment& used = deployed().deployment();
    out.heading = fmt::format("{} in {} on {}: {}", model().name, name(deployed().dtype()),
                              describe_gpus(used.gpus, platform()), describe_layout(used, model()));
    out.setup = fmt::format("{} of {}, context {}; replication {:.4g}, {} placement, {} load, {}",
                            name(request.phase), counted(step_->shape().tokens(), "token"),
                            request.context, deployed().replication(), used.placement, used.load,
                            counted(step_->draws(), "draw"));
    out.add("", comparison());
    out.add({{"memory",
              fmt::format("{:.1f} GB of weights and {:.1f} GB of cache on a GPU, of {:.0f} GB",
                          deployed().weight_bytes() / kGiga, step_->cache_bytes() / kGiga,
                          platform().gpu().dram.size / kGiga)}});
    if (steps_.size() > 1) {
      out.passages.back().facts.push_back(
          {"choose",
           fmt::format(
               "{}{}", name(fastest().times.policy),
               deployed().replication() > 1
                   ? ""
                   : "; with no replicas there is little to choose, so try --replication 1.25")});
    }
    if (per_gpu_) out.add("Each GPU in the mean layer", gpu_rows(steps_));
  }

 private:
  [[nodiscard]] const DeployedModel& deployed() const { return step_->deployed(); }
  [[nodiscard]] const PolicyStep& fastest() const {
    return *std::ranges::min_element(steps_, {},
                                     [](const PolicyStep& step) { return step.times.seconds(); });
  }

  Verdict solve_model(StudyRow& row) override {
    step_.emplace(request, model(), platform());
    const Policy policy = policies_.empty() ? *deployed().deployment().policy : policies_.front();
    steps_ = {{policy, step_->step(policy)}};
    return put_results(steps_.front().times, row);
  }

  Verdict put_results(const StepTimes& times, StudyRow& row) const {
    const Count tokens = step_->shape().tokens();
    row.put({figure(times.layer.busiest.active_experts), figure(times.layer.busiest.tokens)});
    for (const StepPart part : kServingParts) row.put(milliseconds(times.parts[part]));
    row.put({milliseconds(times.seconds()), figure(real(tokens) / times.seconds()),
             gigabytes(deployed().weight_bytes()), gigabytes(step_->cache_bytes()), step_->fits(),
             name(times.policy), dispatch_cell(times), name(deployed().dtype()), tokens,
             step_->draws()});
    return {times.seconds(), times.joules, times.limiters};
  }

  /// A column for each policy.
  [[nodiscard]] Rows comparison() const {
    Columns columns{""};
    for (const PolicyStep& step : steps_) columns.emplace_back(name(step.policy));
    Rows rows(columns);
    const auto add = [&](std::string_view label,
                         const std::function<Cell(const StepTimes&)>& cell) {
      Cells cells{label};
      for (const PolicyStep& step : steps_) cells.push_back(cell(step.times));
      rows.add(cells);
    };
    add("routes as", [](const StepTimes& times) { return name(times.policy); });
    if (steps_.front().times.dispatch) add("dispatch", dispatch_cell);
    add("busiest GPU's experts",
        [](const StepTimes& times) { return figure(times.layer.busiest.active_experts); });
    add("busiest GPU's tokens",
        [](const StepTimes& times) { return rounded(times.layer.busiest.tokens); });
    for (const StepPart part : kServingParts) {
      if (std::ranges::all_of(steps_,
                              [&](const PolicyStep& step) { return step.times.parts[part] == 0; }))
        continue;
      add(fmt::format("  {} (ms)", name(part)),
          [&](const StepTimes& times) { return milliseconds(times.parts[part]); });
    }
    add(request.phase == StepPhase::decode ? "TPOT (ms)" : "step (ms)",
        [](const StepTimes& times) { return milliseconds(times.seconds()); });
    add("tokens/s", [&](const StepTimes& times) {
      return rounded(real(step_->shape().tokens()) / times.seconds());
    });
    return rows;
  }

  void explain_page(Explanation& out) const {
    const auto& [first_policy, first] = steps_.front();
    const auto& [best_policy, best] = fastest();
    out.title = fmt::format("Routing {}: {} of {}", file_label(model().name), name(request.phase),
                            counted(step_->shape().tokens(), "token"));
    const double saving = kPercent * (1 - best.seconds() / first.seconds());
    const bool is_first = best_policy == first_policy;
    out.answer = fmt::format(
        "On {}, {} {} a step of {}{}.", describe_gpus(deployed().deployment().gpus, platform()),
        name(best.policy), steps_.size() > 1 ? "is the fastest policy, with" : "gives",
        shown_time(best.seconds()),
        is_first ? "" : fmt::format(", {:.1f}% less than under {}", saving, name(first_policy)));
    const auto against_first = [&, base = first_policy](const std::string& text) {
      return is_first ? "" : fmt::format("against {} under {}", text, name(base));
    };
    const auto experts = [](const StepTimes& times) {
      return fmt::format("{:.1f}", times.layer.busiest.active_experts);
    };
    out.figures = {{"Step time", shown_time(best.seconds()),
                    against_first(shown_time(first.seconds())), 1 / best.seconds()},
                   {"Policy", std::string(name(best_policy))},
                   {"Experts on the busiest GPU", experts(best), against_first(experts(first))},
                   {"Tokens a second", shown(real(step_->shape().tokens()) / best.seconds())}};
    out.summary = {largest_part(best.parts)};
    std::vector<std::pair<std::string, Amounts<StepPart>>> parts;
    for (const auto& [policy, times] : steps_) {
      parts.emplace_back(name(policy), times.parts);
      if (times.policy != policy)
        out.summary.back() +=
            fmt::format(" The policy “{}” routes as {}.", name(policy), name(times.policy));
    }
    const Exhibit by_part =
        parts_chart("policy", "Each policy pays for its own routing and communication.", parts);
    const auto gpus = shared(gpu_rows(steps_));
    out.exhibits = {by_part,
                    {"Activated experts on each GPU",
                     "The mean over layers, whose busiest GPUs differ. In decode, these set the "
                     "time, more than the tokens do.",
                     gpus, Dots{"gpu", "active_experts", "policy", "", Dots::Axes::x_numbered}},
                    {"Time in the experts on each GPU",
                     "The mean over layers. Each layer waits for its own slowest GPU.", gpus,
                     Dots{"gpu", "experts_us", "policy", "", Dots::Axes::x_numbered}},
                    {.title = "Policies", .rows = by_part.rows, .leads = true}};
  }

  std::vector<Policy> policies_;  ///< from --policy; empty in a sweep or `predict`
  bool per_gpu_ = false;
  std::optional<MoeStudy> step_;
  std::vector<PolicyStep> steps_;
};

}  // namespace

StudyInfo moe_study() {
  return declare<RoutingStudy>(
      {.name = "moe",
       .summary = "Compare a list of routing policies on one step of a model with experts",
       .examples = {"moe --hw b200 --model deepseek-v3 --gpus 16 --batch 1024 --replication 1.5 "
                    "--policy eplb,metro,optimal",
                    "moe --hw b200 --model qwen3-235b-a22b --gpus 8 --batch 16384 --phase prefill "
                    "--load zipf --replication 1.25 --per-gpu",
                    "sweep moe --hw b200 --model deepseek-v3 --gpus 16 --batch 256 --replication "
                    "1,1.25,1.5 --policy eplb,metro"},
       .results =
           words_of("max_active_experts max_tokens " + serving_part_columns() +
                    " tpot_ms tokens_per_s weights_gb cache_gb fits used_policy used_dispatch "
                    "used_dtype used_tokens used_draws validated"),
       .headline = {"max_active_experts", "max_tokens", "routing_ms", "dispatch_ms", "experts_ms",
                    "tpot_ms", "tokens_per_s", "fits"},
       .metric = "tpot_ms",
       .adjust = [](Command& command) {
         command.option("policy")->kind = Kind::text;
         command.options.push_back(
             {"per_gpu", "give each GPU's share of the mean layer", "", Arity::flag, "Output"});
       }});
}

}  // namespace warpline
