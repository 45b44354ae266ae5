#include "workloads/training/pipeline.hpp"

namespace warpline {
namespace {

/// If the layers do not divide evenly, the head's chunk is the first to get one fewer, then the
/// embedding's, and then the others from last to first.
Counts equal_layers(Count layers, Count chunks) {
  Counts counts(as_size(chunks), ceil_div(layers, chunks));
  const Count too_many = counts.front() * chunks - layers;
  for (Count i = 0; i < too_many; ++i)
    --counts[as_size(i == 0 ? chunks - 1 : i == 1 ? 0 : chunks - i)];
  return counts;
}

/// A chunk takes layers until the weights so far exceed its share, as nanotron's do.
Counts equal_weights(std::span<const Unit> units, const TrainingJob& job) {
  std::vector<double> weights(as_size(job.model.layers));
  double total = real(ceil_div(job.model.vocab, job.layout.tp)) * real(job.model.hidden);
  for (const Unit& unit : units) {
    for (const Count layer : unit.layers) total += weights[as_size(layer)] = unit.parameters();
  }
  Counts counts(as_size(job.layout.chunks()));
  std::size_t chunk = 0;
  double so_far = 0;
  for (const double layer : weights) {
    ++counts[chunk];
    so_far += layer;
    if (so_far * real(std::ssize(counts)) > total * static_cast<double>(chunk + 1)) ++chunk;
  }
  return counts;
}

/// An interleaved stage takes a group of passes through one chunk before it turns to the next. A
/// group has pp passes, and the last also has those that are left over.
std::vector<ChunkPass> in_groups(Direction direction, Count stage, Count passes,
                                 const TrainingLayout& layout) {
  std::vector<ChunkPass> order;
  order.reserve(as_size(passes * layout.vpp));
  for (Count first = 0, end = 0; first < passes; first = end) {
    end = first + 2 * layout.pp > passes ? passes : first + layout.pp;
    for (Count turn = 0; turn < layout.vpp; ++turn) {
      const Count own = direction == Direction::forward ? turn : layout.vpp - 1 - turn;
      for (Count pass = first; pass < end; ++pass)
        order.push_back({direction, own * layout.pp + stage, pass});
    }
  }
  return order;
}

/// The forwards that a stage runs before it starts to alternate.
Count warm_up(Count stage, Count passes, const TrainingLayout& layout) {
  const Count later_stages = layout.pp - stage - 1;
  if (layout.vpp == 1) return later_stages;
  const Count largest_group = passes < layout.pp ? passes : layout.pp + passes % layout.pp;
  return 2 * later_stages + (layout.vpp - 1) * largest_group;
}

}  // namespace

Counts cut_layers(std::span<const Unit> units, const TrainingJob& job) {
  if (!job.layout.stage_layers.empty()) return job.layout.stage_layers;
  return job.framework.stage_cut == StageCut::weights
             ? equal_weights(units, job)
             : equal_layers(job.model.layers, job.layout.chunks());
}

bool cut_leaves_domain(Count chunk, const TrainingLayout& layout, const GpuSpec& gpu) {
  const Topology stages = topology_of(layout.pp, gpu, layout.stage_gpus());
  return stages.domain_of(chunk % layout.pp) != stages.domain_of((chunk + 1) % layout.pp);
}

std::vector<ChunkPass> stage_order(Count stage, Count passes, const TrainingLayout& layout) {
  const std::vector<ChunkPass> forwards = in_groups(Direction::forward, stage, passes, layout);
  const std::vector<ChunkPass> backwards = in_groups(Direction::backward, stage, passes, layout);
  const std::size_t count = forwards.size();
  const std::size_t ahead = std::min(as_size(warm_up(stage, passes, layout)), count);
  // Stage N has N fewer micro-batches in flight than stage 0, so it has the memory to defer N
  // weight gradients.
  const bool puts_off = layout.schedule == PipelineSchedule::zero_bubble;
  const std::size_t lag = as_size(stage);

  std::vector<ChunkPass> order;
  order.reserve(3 * count);
  for (std::size_t i = 0; i < ahead + count + lag; ++i) {
    if (i < count) order.push_back(forwards[i]);
    if (i >= ahead && i < ahead + count) order.push_back(backwards[i - ahead]);
    if (!puts_off || i < ahead + lag) continue;
    order.push_back(backwards[i - ahead - lag]);
    order.back().direction = Direction::weights;
  }
  return order;
}

}  // namespace warpline
