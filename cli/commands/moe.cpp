// `warpline moe`: routing policies side by side, on one step of a model with experts.
#include "studies/models/moe.hpp"

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/scenario.hpp"
#include "cli/views/answer.hpp"
#include "cli/views/serving.hpp"

namespace warpline {
namespace {

struct Outcome {
  Policy policy;
  StepTimes times;
};

const Columns& moe_columns() {
  static const Columns columns = [] {
    Columns all{"max_active_experts", "max_tokens"};
    add_part_columns(all);
    all.insert(all.end(),
               {"tpot_ms", "tokens_per_s", "weights_gb", "cache_gb", "fits", "used_policy",
                "used_dispatch", "used_dtype", "used_tokens", "used_draws", "validated"});
    return all;
  }();
  return columns;
}

Cells result_cells(const MoeStudy& study, const StepTimes& times) {
  Cells cells{figure(times.layer.busiest.active_experts), figure(times.layer.busiest.tokens)};
  add_part_cells(cells, times.parts);
  cells.insert(
      cells.end(),
      {milliseconds(times.seconds()), figure(real(study.shape().tokens()) / times.seconds()),
       gigabytes(study.deployed().weight_bytes()), gigabytes(study.cache_bytes()), study.fits(),
       name(times.policy), dispatch_cell(times.dispatch), name(study.deployed().dtype()),
       study.shape().tokens(), study.draws(), false});
  return cells;
}

Cells fill(const MoeRequest& request, const Model& model, const Platform& platform) {
  const MoeStudy study(request, model, platform);
  return result_cells(study, study.step(*study.deployed().deployment().policy));
}

std::string gpu_rows(std::span<const Outcome> outcomes, Style style) {
  Rows rows(style, {"policy", "gpu", "active_experts", "tokens", "experts_us", "slowest_pct"});
  for (const auto& [policy, times] : outcomes) {
    for (Count gpu = 0; const GpuShare& share : times.layer.gpus) {
      rows.add({name(policy), gpu++, figure(share.active_experts), figure(share.tokens),
                microseconds(share.seconds), percent(share.slowest)});
    }
  }
  return rows.text();
}

std::string policy_rows(ScenarioInput<MoeRequest>& input, const MoeStudy& study,
                        std::span<const Outcome> outcomes, Style style) {
  ScenarioPoint<MoeRequest> row(moe_columns(), fill, input.settings);
  Rows rows(style, row.columns());
  for (const auto& [policy, times] : outcomes) {
    input.request.run.policy = policy;
    row.show_inputs(input.request, input.platform);
    row.show_results(result_cells(study, times));
    rows.add(row.cells());
  }
  return rows.text();
}

/// A column for each policy.
std::string comparison(const MoeStudy& study, std::span<const Outcome> outcomes, bool decodes) {
  Columns columns{""};
  for (const Outcome& outcome : outcomes) columns.emplace_back(name(outcome.policy));
  Rows rows(Style::table, columns);
  const auto add = [&](std::string_view label, const std::function<Cell(const StepTimes&)>& cell) {
    Cells cells{label};
    for (const Outcome& outcome : outcomes) cells.push_back(cell(outcome.times));
    rows.add(cells);
  };
  add("routes as", [](const StepTimes& times) { return name(times.policy); });
  if (outcomes.front().times.dispatch)
    add("dispatch", [](const StepTimes& times) { return dispatch_cell(times.dispatch); });
  add("busiest GPU's experts", [](const StepTimes& times) {
    return Number{times.layer.busiest.active_experts, 3};
  });
  add("busiest GPU's tokens",
      [](const StepTimes& times) { return rounded(times.layer.busiest.tokens); });
  for (const StepPart part : kEvery<StepPart>) {
    const auto is_idle = [&](const Outcome& outcome) { return outcome.times.parts[part] == 0; };
    if (std::ranges::all_of(outcomes, is_idle)) continue;
    add(fmt::format("  {} (ms)", name(part)), [&](const StepTimes& times) {
      return Number{milliseconds(times.parts[part]).value, 3};
    });
  }
  add(decodes ? "TPOT (ms)" : "step (ms)", [](const StepTimes& times) {
    return Number{milliseconds(times.seconds()).value, 4};
  });
  add("tokens/s", [&](const StepTimes& times) {
    return rounded(real(study.shape().tokens()) / times.seconds());
  });
  return rows.text();
}

/// Says so where a policy's own costs outweigh what it saves in the experts.
std::string lost_gains(std::span<const Outcome> outcomes) {
  const auto even = std::ranges::find(outcomes, Policy::eplb, &Outcome::policy);
  std::string text;
  if (even == outcomes.end()) return text;
  for (const auto& [policy, times] : outcomes) {
    const Amounts<StepPart> more = times.parts + even->times.parts * -1;
    if (more[StepPart::experts] >= 0 || more.sum() <= 0) continue;
    const auto ms = [](double seconds) { return milliseconds(seconds).value; };
    const double moving =
        more[StepPart::dispatch] + more[StepPart::permute] + more[StepPart::combine];
    text += fmt::format(
        "  note      {} saves {:.2f} ms in the experts, and loses it: {:+.2f} ms in routing, and "
        "{:+.2f} "
        "ms in {}\n",
        name(policy), ms(-more[StepPart::experts]), ms(more[StepPart::routing]), ms(moving),
        times.dispatch == Dispatch::all_gather ? "the all-gather, permute and combine"
                                               : "dispatch and combine");
  }
  return text;
}

std::string choice(std::span<const Outcome> outcomes, double replication) {
  if (outcomes.size() < 2) return {};
  const auto seconds = [](const Outcome& outcome) { return outcome.times.seconds(); };
  return fmt::format(
      "  choose    {}{}\n", name(std::ranges::min_element(outcomes, {}, seconds)->times.policy),
      replication > 1 ? ""
                      : "; with no replicas there is little to choose, so try --replication 1.25");
}

std::string for_people(const ScenarioInput<MoeRequest>& input, const MoeStudy& study,
                       std::span<const Outcome> outcomes) {
  const auto& [request, model, platform, settings] = input;
  const DeployedModel& deployed = study.deployed();
  const Deployment& deployment = deployed.deployment();
  return fmt::format(
      "{} in {} on {}: {}\n{}"
      "{} of {}, context {}; replication {:.4g}, {} placement, {} load, {}\n\n{}\n"
      "  memory    {:.1f} GB of weights and {:.1f} GB of cache on a GPU, of {:.0f} GB\n{}{}\n"
      "{}",
      printable(model.name), name(deployed.dtype()), describe_gpus(deployment.gpus, platform),
      describe_layout(deployment, model), changed_hardware_lines(platform), name(request.phase),
      counted(study.shape().tokens(), "token"), request.context, deployed.replication(),
      printable(deployment.placement), printable(deployment.load), counted(study.draws(), "draw"),
      comparison(study, outcomes, request.phase == StepPhase::decode),
      deployed.weight_bytes() / kGiga, study.cache_bytes() / kGiga,
      platform.gpu().dram.size / kGiga, choice(outcomes, deployed.replication()),
      lost_gains(outcomes), kMoeEvidence);
}

int run_moe(Arguments arguments, const Console& console) {
  const Style style = style_of(arguments, Style::table);
  const bool per_gpu = std::get<bool>(arguments.parse({"per_gpu", "", Kind::flag}).value_or(false));
  const std::vector<Policy> policies = take_policies(arguments);
  auto input = read_scenario<MoeRequest>(arguments, console);
  const MoeStudy study(input.request, input.model, input.platform);
  for (const std::string& warning : study.deployed().warnings()) console.warn(warning);
  if (!study.fits()) {
    console.warn(fmt::format(
        "the cache does not fit: it takes {:.1f} GB of a GPU, and the engine "
        "has {:.1f} GB left after the weights",
        study.cache_bytes() / kGiga, std::max(0.0, study.deployed().free_bytes()) / kGiga));
  }
  std::vector<Outcome> outcomes;
  outcomes.reserve(policies.size());
  for (const Policy policy : policies) outcomes.push_back({policy, study.step(policy)});
  const std::string shares = per_gpu ? gpu_rows(outcomes, style) : "";
  emit(style == Style::table ? for_people(input, study, outcomes) +
                                   (per_gpu ? "\nEach GPU in the mean layer\n" + shares : "")
       : per_gpu ? shares
                 : policy_rows(input, study, outcomes, style),
       arguments, console);
  return 0;
}

}  // namespace

std::vector<Policy> take_policies(Arguments& arguments) {
  const std::string usual =
      arguments.find("assignment") ? "eplb,metro,file" : "eplb,metro,optimal,fastest";
  const std::string list = arguments.find("policy").value_or(usual);
  std::erase_if(arguments.given, [](const Assignment& given) { return given.name == "policy"; });
  std::vector<Policy> policies;
  for (const std::string_view text : split(list, ',')) {
    MoeRequest request;
    MoeRequest::schema().assign(request, "policy", text);
    policies.push_back(request.run.policy.value_or(Policy::eplb));
  }
  return policies;
}

Subject moe_subject() {
  Subject subject = scenario_subject<MoeRequest>(
      {.name = "moe",
       .summary = "Compare routing policies, a list of them, on one step of a model with experts",
       .examples = {"moe --hw b200 --model deepseek-v3 --gpus 16 --batch 1024 --replication 1.5 "
                    "--policy eplb,metro,optimal",
                    "moe --hw b200 --model qwen3-235b-a22b --gpus 8 --batch 16384 --phase prefill "
                    "--load zipf --replication 1.25 --per-gpu"},
       .run = run_moe},
      moe_columns(), fill,
      {"max_active_experts", "max_tokens", "routing_ms", "dispatch_ms", "experts_ms", "tpot_ms",
       "tokens_per_s", "fits"});
  add_output_options(subject.command, Style::table);
  subject.command.options.push_back(
      {"per_gpu", "give each GPU's share of the mean layer", "", Arity::flag, "Output"});
  return subject;
}

}  // namespace warpline
