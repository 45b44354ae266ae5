#include "studies/serving/plan_timer.hpp"

#include <algorithm>

#include "base/file.hpp"

namespace warpline {
namespace {

// Resolutions of the curves. Tiles and waves make a GEMM's time a staircase, so it needs the
// finest. MoE times are means over random batches, so they are smooth, and slow to solve.
constexpr Count kFine = 32;
constexpr Count kMedium = 8;
constexpr Count kCoarse = 6;

/// Small batches vary most, so they get more draws.
Count draws_for(Count tokens) {
  constexpr Count kEnoughTokens = 512;
  constexpr Count kMostDraws = 12;
  return std::clamp<Count>(kEnoughTokens / tokens, 1, kMostDraws);
}

Cost mixtures_of(const DeployedModel& model, const StepShape& shape) {
  const Policy policy = model.deployment().policy.value_or(Policy::eplb);
  const bool applies = shape.chunks == 0 || !info(policy).decode_only;
  return model.mixtures_cost(shape, applies ? policy : Policy::eplb, draws_for(shape.tokens()));
}

/// Each of a worker's GPUs sends `bytes` to the GPU that is `stride` further on.
Cost transfer_cost(double bytes, Count stride, Count gpus, const Platform& platform) {
  Plan plan{.gpus = gpus};
  // In an all-gather between two GPUs, each sends half of the result.
  plan.segments.emplace_back().graph.push_back(
      {.name = "transfer",
       .item = {Collective{
           CollectiveKind::all_gather, 2, 2 * std::max<Count>(rounded(bytes), 1), {}, stride}},
       .part = StepPart::all_reduce});
  return schedule(plan, platform);
}

/// Load and placement files describe the model's own layers, so the draft layer uses the defaults.
Deployment for_draft_layer(Deployment deployment) {
  if (deployment.load != "zipf") deployment.load.clear();
  if (is_path(deployment.placement)) deployment.placement = Deployment().placement;
  if (deployment.policy == Policy::file) deployment.policy = Policy::eplb;
  deployment.plan_load.clear();
  deployment.assignment.clear();
  return deployment;
}

}  // namespace

ModelCurves::ModelCurves(const DeployedModel& model, Count decode_len, Count usual_context)
    : model_(model),
      decode_len_(decode_len),
      projections_(
          [&model](Count tokens) {
            return model.cost_for(WorkFor::tokens, {tokens * model.deployment().dp, 1});
          },
          kFine),
      head_(
          [&model](Count rows) {
            return model.cost_for(WorkFor::logits, {rows * model.deployment().dp, 1});
          },
          kMedium),
      decode_attention_(
          [&model, decode_len](Count sequences, Count context, Count /*unused*/) {
            return model.cost_for(WorkFor::decoding, {.decoding = sequences * model.deployment().dp,
                                                      .context = std::max(context, decode_len),
                                                      .decode_len = decode_len});
          },
          kFine),
      prompt_attention_(
          [&model](Count chunks, Count length, Count first_token) {
            return model.cost_for(WorkFor::prompts, {.chunks = chunks * model.deployment().dp,
                                                     .chunk_len = length,
                                                     .chunk_context = first_token - 1 + length});
          },
          kMedium),
      decode_mixtures_(
          [&model, decode_len, usual_context](Count sequences) {
            return mixtures_of(model, {.decoding = sequences,
                                       .context = std::max(usual_context, decode_len),
                                       .decode_len = decode_len});
          },
          kCoarse),
      prompt_mixtures_(
          [&model](Count tokens, Count ranks, Count /*unused*/) {
            return mixtures_of(model, {.chunks = ranks, .chunk_len = tokens});
          },
          kCoarse) {}

double ModelCurves::layers(const WorkerStep& step, StepWeight weight) {
  const RankStep& rank = step.busiest;
  double seconds = projections_.seconds(step.padded_tokens, weight);
  if (rank.decoding > 0) {
    seconds += decode_attention_.seconds(rank.decoding, real(rank.context) / real(rank.decoding), 1,
                                         weight);
  }
  if (rank.chunks > 0) {
    // Treats the chunks as equal, each after a context that gives the same total of attention
    // scores.
    const double length = real(rank.prompt_tokens) / real(rank.chunks);
    const double before = rank.scores / real(rank.prompt_tokens) - length / 2;
    seconds += prompt_attention_.seconds(rank.chunks, length,
                                         before < length / real(kFine) ? 1 : 1 + before, weight);
  }
  if (!model_.in_lockstep()) return seconds;
  if (rank.chunks == 0) return seconds + decode_mixtures_.seconds(step.all_decoding, weight);
  const Count tokens = rank.tokens(decode_len_ - 1);
  return seconds +
         prompt_mixtures_.seconds(tokens, real(step.all_tokens) / real(tokens), 1, weight);
}

void ModelCurves::take_totals(CostTotals& totals) {
  for (CostCurve* curve : {&projections_, &head_, &decode_mixtures_}) curve->take_totals(totals);
  for (CostSurface* surface : {&decode_attention_, &prompt_attention_, &prompt_mixtures_})
    surface->take_totals(totals);
}

PlanTimer::Drafter::Drafter(const WorkerLayout& layout, const Model& target,
                            const Platform& platform)
    : model(draft_model(target)),
      deployed(for_draft_layer(layout.deployment), model, platform, {.drafts = true}),
      first(deployed, layout.drafts + 1, layout.usual_context),
      later(deployed, 1, layout.usual_context) {}

PlanTimer::PlanTimer(const WorkerLayout& layout, const Model& model, const Platform& platform)
    : layout_(layout),
      deployed_(layout.deployment, model, platform, {.stages = layout.stages}),
      curves_(deployed_, layout.drafts + 1, layout.usual_context),
      sending_(
          [this, &model, &platform](Count tokens) {
            // The hidden state and the residual. Tensor-parallel GPUs each send their share.
            const Deployment& stage = deployed_.deployment();
            return transfer_cost(2 * real(tokens * model.hidden) * kHalfBytes / real(stage.tp),
                                 stage.gpus, stage.gpus, platform);
          },
          kCoarse),
      receiving_(
          [this, &platform](Count tokens) {
            return transfer_cost(cache_bytes(tokens), layout_.sender_stride, 1, platform);
          },
          kCoarse) {
  if (layout.drafts > 0) drafter_.emplace(layout, model, platform);
}

double PlanTimer::draft(const WorkerStep& step, StepWeight weight) {
  const RankStep& rank = step.busiest;
  const Count rows = rank.decoding + rank.chunks;
  double seconds = drafter_->first.layers(step, weight) + drafter_->first.head(rows, weight);
  const double later = real(layout_.drafts - 1);
  if (later == 0 || rank.decoding == 0) return seconds;
  const WorkerStep one_each{
      {rank.decoding, rank.context}, rank.decoding, step.all_decoding, step.all_decoding};
  return seconds + later * (drafter_->later.layers(one_each, weight * later) +
                            drafter_->first.head(rank.decoding, weight * later));
}

StepSeconds PlanTimer::time(const WorkerStep& step) {
  const StepWeight weight{1, real(step.decoders)};
  const RankStep& rank = step.busiest;
  StepSeconds seconds{curves_.layers(step, weight),
                      curves_.head(rank.decoding * (layout_.drafts + 1) + rank.chunks, weight)};
  if (drafter_) seconds.end += draft(step, weight);
  if (layout_.stages > 1)
    seconds.send = sending_.seconds(step.padded_tokens, weight * real(layout_.stages - 1));
  return seconds;
}

CostTotals PlanTimer::take_totals() {
  CostTotals totals;
  curves_.take_totals(totals);
  sending_.take_totals(totals);
  if (drafter_) {
    drafter_->first.take_totals(totals);
    drafter_->later.take_totals(totals);
  }
  return totals;
}

double PlanTimer::weight_bytes() const {
  return deployed_.weight_bytes() + (drafter_ ? drafter_->deployed.weight_bytes() : 0);
}

double PlanTimer::cache_bytes(Count context) const {
  return deployed_.cache_bytes(context) + (drafter_ ? drafter_->deployed.cache_bytes(context) : 0);
}

double PlanTimer::free_bytes() const {
  return deployed_.free_bytes() + deployed_.weight_bytes() - weight_bytes();
}

}  // namespace warpline
