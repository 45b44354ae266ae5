#include "workloads/training/step_memory.hpp"

namespace warpline {
namespace {

constexpr double kOptimizerBytes = 3 * kFloatBytes;  // a master weight and two moments

double kept_bytes(const OperationGraph& graph) {
  double bytes = 0;
  for (const Node& node : graph) bytes += node.kept.activation_bytes;
  return bytes;
}

/// Bytes of the input gradient that a backward node writes. The loss overwrites the logits in
/// place.
double gradient_bytes(const Node& node) {
  if (!node.backward || node.marks.weight_gradient) return 0;
  if (const auto* gemm = std::get_if<Gemm>(&node.item.problem))
    return GemmShape(*gemm).result_bytes();
  const auto* elementwise = std::get_if<Elementwise>(&node.item.problem);
  const bool writes = elementwise != nullptr && elementwise->kind != ElementwiseKind::route;
  return writes ? elementwise->write_bytes() : 0;
}

/// The recomputed activations, plus the largest pair of consecutive gradients.
double working_bytes(const Unit& unit) {
  double most = 0;
  double before = 0;
  for (const Node& node : unit.backward) {
    const double own = gradient_bytes(node);
    if (own > 0) most = std::max(most, own + std::exchange(before, own));
  }
  return most + kept_bytes(unit.backward);
}

/// A unit's weights, gradients and optimiser state, which last for the whole step.
MemoryBytes state_of(const Unit& unit, const TrainingJob& job) {
  const double gradient = format_of(job.framework.gradient_dtype).element_bytes;
  MemoryBytes bytes;
  for (const ReplicatedWeights& weights : unit.weights) {
    const double owned = weights.parameters / real(weights.shards);
    bytes[MemoryKind::optimizer] += owned * kOptimizerBytes;
    if (job.layout.shards_each_pass()) {  // the master weights are the only lasting copy
      bytes[MemoryKind::gradients] += owned * kFloatBytes;
      continue;
    }
    bytes[MemoryKind::weights] += weights.parameters * kHalfBytes;
    // The optimiser reads FP32 gradients, so narrower ones are copied.
    bytes[MemoryKind::gradients] +=
        weights.parameters * gradient + (gradient < kFloatBytes ? owned * kFloatBytes : 0);
  }
  if (job.layout.zero < 3) bytes[MemoryKind::weights] += unit.quantized_bytes;
  return bytes;
}

/// With `zero` 3 the embedding and the head stay gathered for a pass, and with 2 every unit does.
bool stays_gathered(const Unit& unit, const TrainingLayout& layout) {
  return layout.zero == 2 || (layout.zero == 3 && unit.layers.empty());
}

/// What is there only while a unit's backward pass runs.
MemoryBytes in_flight(const Unit& unit, const TrainingJob& job) {
  MemoryBytes bytes{{MemoryKind::working, working_bytes(unit)}};
  if (!job.layout.shards_each_pass()) return bytes;
  const double reduced = format_of(job.framework.reduce_dtype).element_bytes;
  bytes[MemoryKind::gradients] = unit.parameters() * (kHalfBytes + reduced);
  if (!stays_gathered(unit, job.layout))  // this unit's, and the next one's
    bytes[MemoryKind::weights] = 2 * unit.parameters() * kHalfBytes + unit.quantized_bytes;
  return bytes;
}

}  // namespace

const Choices& choices_of(MemoryKind /*tag*/) {
  static const Choices choices{{"weights", "gradients", "optimizer", "activations", "working"}};
  return choices;
}

StageMemory::StageMemory(const StepPlan& plan, const TrainingJob& job, Count stage)
    : pp_(job.layout.pp),
      frees_(job.layout.schedule == PipelineSchedule::zero_bubble ? Direction::weights
                                                                  : Direction::backward) {
  struct UnitBytes {
    MemoryBytes saved;
    MemoryBytes in_flight;
  };
  std::vector<std::optional<UnitBytes>> kinds(plan.units.size());
  for (Count place = stage; place < job.layout.chunks(); place += pp_) {
    ChunkBytes& chunk = chunks_.emplace_back();
    for (const std::size_t kind : plan.chunks[as_size(place)].units) {
      const Unit& unit = plan.units[kind];
      const double half_weights = unit.parameters() * kHalfBytes;
      std::optional<UnitBytes>& bytes = kinds[kind];
      if (!bytes) {
        bytes = {{{MemoryKind::activations, kept_bytes(unit.forward)}}, in_flight(unit, job)};
        // Like layers take turns with one buffer for their 16-bit gradients.
        if (job.framework.autograd && !job.layout.shards_each_pass())
          held_[MemoryKind::working] += half_weights;
      }
      held_ += state_of(unit, job);
      if (stays_gathered(unit, job.layout)) held_[MemoryKind::weights] += half_weights;
      chunk.saved += bytes->saved;
      if (frees_ == Direction::weights) chunk.recomputed += kept_bytes(unit.backward);
      const MemoryBytes at_unit = chunk.saved + bytes->in_flight;
      if (at_unit.sum() > chunk.most.sum()) chunk.most = at_unit;
    }
  }
}

MemoryBytes StageMemory::run(const ChunkPass& next) {
  const ChunkBytes& chunk = chunks_[as_size(next.chunk / pp_)];
  if (next.direction == Direction::forward) return held_ += chunk.saved;
  const MemoryBytes recomputed{{MemoryKind::working, chunk.recomputed}};
  if (next.direction == Direction::backward) held_ += recomputed;
  const MemoryBytes others = held_ + chunk.saved * -1;
  if (next.direction == frees_) held_ = others + recomputed * -1;
  return others + chunk.most;
}

StepMemory step_memory(const StepPlan& plan, const TrainingJob& job) {
  const TrainingLayout& layout = job.layout;
  const Count passes =
      std::min(layout.passes, passes_to_settle(layout) + layout.passes % layout.pp);
  StepMemory fullest;
  for (Count stage = 0; stage < layout.pp; ++stage) {
    StageMemory memory(plan, job, stage);
    for (const ChunkPass& next : stage_order(stage, passes, layout)) {
      if (const MemoryBytes most = memory.run(next); most.sum() > fullest.peak.sum())
        fullest = {most, stage};
    }
  }
  return fullest;
}

}  // namespace warpline
