#include "workloads/training/step_plan.hpp"

#include <numeric>

#include "workloads/plan/backward.hpp"
#include "workloads/plan/casts.hpp"
#include "workloads/plan/sharding.hpp"
#include "workloads/training/chain.hpp"
#include "workloads/training/passes.hpp"
#include "workloads/training/pipeline.hpp"

namespace warpline {
namespace {

/// Removes the nodes for which `goes` is true, and returns them.
template <class Predicate>
OperationGraph take_nodes(OperationGraph& list, Predicate goes) {
  OperationGraph taken;
  expand(list, [&](Node& node, OperationGraph& out) {
    (std::invoke(goes, node) ? taken : out).push_back(std::move(node));
  });
  return taken;
}

/// The embedding and the head may be on different stages, so each becomes a segment. Tied weights
/// count as the embedding's, since it needs them first and finishes their gradient last. In a
/// pipeline, the head's stage holds a second copy.
void separate_ends(Plan& plan, const TrainingJob& job) {
  Segment head{.types = plan.segments.back().types};
  OperationGraph& embedding = plan.segments.back().graph;
  head.graph =
      take_nodes(embedding, [](const Node& node) { return node.work_for == WorkFor::logits; });
  link(head.graph);
  if (job.model.tied_embeddings) {
    Kept& shared = std::ranges::find(head.graph, Role::first_gemm, [](const Node& node) {
                     return node.marks.role;
                   })->kept;
    embedding.front().kept = shared;
    if (job.layout.pp == 1) shared = {};
  }
  plan.segments.push_back(std::move(head));
}

/// One GPU's forward pass, including those transfers that add_backward() can simply mirror.
Plan forward_plan(const TrainingJob& job) {
  const TrainingLayout& layout = job.layout;
  Libraries libraries = job.libraries;
  if (libraries.attention_impl == kUnfusedAttention) libraries.attention_impl.clear();
  Plan plan = lower_model(
      job.model,
      {.parallelism = {.tp = layout.tp, .expert_tp = layout.ep > 1 ? 1 : layout.tp},
       .batch = {.prompts = {layout.micro_batch, layout.seq_len, layout.seq_len}, .training = true},
       .precision = job.precision,
       .libraries = libraries});
  separate_ends(plan, job);
  for (Segment& segment : plan.segments) {
    for (Node& node : segment.graph) {
      if (node.marks.role == Role::last) node.partial = {};  // add_tensor_transfers() sums these
    }
    split_context(segment.graph, job);
    split_experts(segment.graph, job);
    split_sequence(segment.graph, job);
  }
  add_tensor_collectives(plan, layout.tp);
  return plan;
}

/// Dense weights are replicated over cp x dp GPUs, and experts over the stage's GPUs / ep.
std::vector<ReplicatedWeights> replicated_weights(const OperationGraph& graph,
                                                  const TrainingLayout& layout) {
  std::vector<ReplicatedWeights> all{{0, layout.cp * layout.dp, layout.tp},
                                     {0, layout.stage_gpus() / layout.ep, layout.ep}};
  for (const Node& node : graph)
    all[layout.ep > 1 && node.part == StepPart::experts ? 1 : 0].parameters += node.kept.parameters;
  for (ReplicatedWeights& weights : all)
    weights.shards = layout.zero == 0 ? 1 : std::gcd(weights.replicas, layout.shard_group);
  std::erase_if(all, [](const ReplicatedWeights& weights) { return weights.parameters == 0; });
  return all;
}

Unit unit_of(Segment& segment, const TrainingJob& job) {
  const TrainingLayout& layout = job.layout;
  Unit unit{.layers = segment.layers, .weights = replicated_weights(segment.graph, layout)};
  add_backward(segment.graph, segment.types.wide, 0);
  if (!unit.layers.empty()) choose_recomputed(segment.graph, job);
  unit.weight_casts = add_casts(
      segment.graph, {.recipe = job.recipe,
                      .impl = job.quantize_impl,
                      .one_fp8_copy = job.platform.gpu().tensor.instruction == MmaKind::tcgen05,
                      .fuse_amax = job.framework.fuse_amax});
  for (const Node& cast : unit.weight_casts) unit.quantized_bytes += cast.kept.training_bytes;
  unit.forward = std::move(segment.graph);
  unit.backward = take_nodes(unit.forward, &Node::backward);

  add_recomputation(unit, job);
  unfuse_elementwise(unit, job);
  for (OperationGraph* list : {&unit.forward, &unit.backward}) {
    add_ring_attention(*list, job);
    unfuse_attention(*list, job);
    add_tensor_transfers(*list, job);
  }
  add_replica_transfers(unit, job);
  if (layout.zero == 3 && !gathers_fp8(unit, job)) {  // each pass gathers 16-bit weights anew
    unit.forward.insert(unit.forward.begin(), unit.weight_casts.begin(), unit.weight_casts.end());
    unit.weight_casts.clear();
  }
  if (layout.schedule == PipelineSchedule::zero_bubble) {
    unit.weight_gradients =
        take_nodes(unit.backward, [](const Node& node) { return node.marks.weight_gradient; });
  }
  for (OperationGraph* list : {&unit.forward, &unit.backward, &unit.weight_gradients})
    link_with_dropout(*list, job);
  return unit;
}

std::vector<Chunk> chunks_of(std::span<const Unit> units, const TrainingJob& job) {
  const TrainingLayout& layout = job.layout;
  std::vector<std::vector<std::size_t>> of_layer(as_size(job.model.layers));  // none, or one
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    for (const Count layer : units[unit].layers) of_layer[as_size(layer)] = {unit};
  }
  const double bytes = job.activation_bytes() / real(layout.sp ? layout.tp : 1);
  std::vector<Chunk> chunks;
  auto layer = of_layer.begin();
  for (const Count layers : cut_layers(units, job)) {
    const bool leaves = cut_leaves_domain(std::ssize(chunks), layout, job.platform.gpu());
    Chunk& chunk = chunks.emplace_back();
    for (const auto end = layer + layers; layer != end; ++layer)
      chunk.units.insert(chunk.units.end(), layer->begin(), layer->end());
    if (std::ssize(chunks) == layout.chunks()) break;
    chunk.send.push_back({.name = "send",
                          .item = send_of(bytes * real(job.model.residual_streams), leaves),
                          .part = StepPart::update});
  }
  chunks.front().units.insert(chunks.front().units.begin(), units.size() - 2);
  chunks.back().units.push_back(units.size() - 1);
  return chunks;
}

/// The two copies of tied embeddings add up their gradients.
Node tied_reduction(const Unit& embedding, const TrainingJob& job) {
  const double bytes = embedding.parameters() * format_of(job.framework.reduce_dtype).element_bytes;
  return {
      .name = "tied embeddings all-reduce",
      .item = send_of(bytes, cut_leaves_domain(job.layout.pp - 1, job.layout, job.platform.gpu())),
      .part = StepPart::update};
}

}  // namespace

double Unit::parameters() const {
  double sum = 0;
  for (const ReplicatedWeights& some : weights) sum += some.parameters;
  return sum;
}

std::vector<const Unit*> StepPlan::units_of(Count stage, Count pp) const {
  std::vector<const Unit*> held;
  for (Count chunk = stage; chunk < std::ssize(chunks); chunk += pp) {
    for (const std::size_t unit : chunks[as_size(chunk)].units) held.push_back(&units[unit]);
  }
  return held;
}

StepPlan lower_units(const TrainingJob& job) {
  job.layout.check(job.model);
  Plan forward = forward_plan(job);
  StepPlan plan{.warnings = forward.warnings};
  plan.units.reserve(forward.segments.size());
  for (Segment& segment : forward.segments) plan.units.push_back(unit_of(segment, job));
  return plan;
}

void add_stages(StepPlan& plan, const TrainingJob& job) {
  const Count pp = job.layout.pp;
  plan.chunks = chunks_of(plan.units, job);
  plan.updates.clear();
  for (Count stage = 0; stage < pp; ++stage) {
    OperationGraph& update =
        plan.updates.emplace_back(weight_update(plan.units_of(stage, pp), job));
    if (job.model.tied_embeddings && pp > 1 && (stage == 0 || stage == pp - 1))
      update.insert(update.begin(), tied_reduction(plan.units[plan.units.size() - 2], job));
  }
}

StepPlan lower_step(const TrainingJob& job) {
  StepPlan plan = lower_units(job);
  add_stages(plan, job);
  return plan;
}

}  // namespace warpline
