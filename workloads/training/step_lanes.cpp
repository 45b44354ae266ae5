#include "workloads/training/step_lanes.hpp"

#include <map>

namespace warpline {
namespace {

bool overlaps_sends(const TrainingJob& job) {
  return job.framework.overlap_sends && job.layout.vpp > 1;
}

const LaunchedCost& cost_in(const UnitCosts& unit, Direction direction) {
  if (direction == Direction::forward) return unit.forward;
  return direction == Direction::backward ? unit.backward : unit.weight_gradients;
}

WorkKind kind_of(Direction direction) { return static_cast<WorkKind>(direction); }

class LaneBuilder {
 public:
  LaneBuilder(const StepPlan& plan, const StepCosts& costs, const TrainingJob& job, Count passes)
      : plan_(plan),
        costs_(costs),
        job_(job),
        layout_(job.layout),
        passes_(passes),
        sends_(as_size(2 * layout_.chunks() * passes)) {}

  StepLanes build() {
    std::vector<ActivityId> gradients_ready;
    for (stage_ = 0; stage_ < layout_.pp; ++stage_) {
      for (const ChunkPass& next : stage_order(stage_, passes_, layout_)) add_chunk_pass(next);
      gradients_ready.push_back(finish_gradients());
    }
    for (const auto& [receiver, send] : receives_)
      lanes_.activities[receiver].after.add(sends_[send]);

    // Clipping needs the norm of all stages' gradients. stage_ is now pp, so these waits go on an
    // extra lane, where they wait for each stage in turn.
    ActivityId all_ready = kNoActivity;
    for (const ActivityId ready : gradients_ready) all_ready = add(StageLane::compute, {}, ready);
    for (stage_ = 0; stage_ < layout_.pp; ++stage_) add_update(all_ready);
    return std::move(lanes_);
  }

 private:
  ActivityId add(StageLane lane, LaneWork work, ActivityId after = kNoActivity,
                 double slowdown = 1) {
    work.stage = stage_;
    LaneActivity& activity = lanes_.activities.emplace_back();
    activity.lane = lane_of(stage_, lane);
    if (work.cost != nullptr) {
      activity.seconds =
          work.cost->seconds * slowdown + (work.drag != nullptr ? work.drag->seconds : 0);
      // The compute lane's host also launches the other lanes' transfers.
      unlaunched_ += work.cost->launch_seconds;
      if (lane == StageLane::compute) activity.launch_seconds = std::exchange(unlaunched_, 0);
    }
    if (after != kNoActivity) activity.after.add(after);
    lanes_.work.push_back(work);
    const ActivityId id = lanes_.work.size() - 1;
    if (lane == StageLane::compute) before_last_compute_ = std::exchange(last_compute_, id);
    if (lane == StageLane::replicas) last_replica_transfer_ = id;
    return id;
  }

  /// The index in `sends_` of the send that follows this work.
  [[nodiscard]] std::size_t send_place(const ChunkPass& from) const {
    const Count backward = from.direction == Direction::backward ? 1 : 0;
    return as_size(2 * (from.pass * layout_.chunks() + from.chunk) + backward);
  }

  void add_chunk_pass(const ChunkPass& own) {
    const bool is_forward = own.direction == Direction::forward;
    const auto exists = [&](Count chunk) { return chunk >= 0 && chunk < layout_.chunks(); };
    const Count onwards = is_forward ? 1 : -1;
    const bool travels = own.direction != Direction::weights;
    if (travels && exists(own.chunk - onwards)) {
      const ActivityId receive = add(StageLane::compute, {.of = own});
      lanes_.activities[receive].blocks_host = !overlaps_sends(job_);
      receives_.emplace_back(receive, send_place({own.direction, own.chunk - onwards, own.pass}));
    }
    add_compute(own);
    if (!travels || !exists(own.chunk + onwards)) return;
    const StageLane lane = !overlaps_sends(job_) ? StageLane::compute
                           : is_forward          ? StageLane::sends_forward
                                                 : StageLane::sends_backward;
    const LaunchedCost& send = costs_.chunks[as_size(is_forward ? own.chunk : own.chunk - 1)].send;
    sends_[send_place(own)] = add(lane, {WorkKind::send, 0, own, &send}, last_compute_);
  }

  [[nodiscard]] bool gathers(const ChunkPass& own) const {
    if (own.direction == Direction::backward) return layout_.zero == 3;
    return own.direction == Direction::forward && overlaps_replicas(job_) &&
           (layout_.shards_each_pass() || own.pass == 0);
  }

  [[nodiscard]] bool reduces(const ChunkPass& own) const {
    const bool puts_off = layout_.schedule == PipelineSchedule::zero_bubble;
    return own.direction == (puts_off ? Direction::weights : Direction::backward) &&
           overlaps_replicas(job_) && (layout_.shards_each_pass() || own.pass == passes_ - 1);
  }

  /// A chunk's forward or backward is one activity, unless casts or transfers come between its
  /// units.
  void add_compute(const ChunkPass& own) {
    const bool is_first_forward = own.direction == Direction::forward && own.pass == 0;
    if (is_first_forward || gathers(own) || reduces(own)) return add_unit_by_unit(own);
    const StepCosts::OfChunk& chunk = costs_.chunks[as_size(own.chunk)];
    add(StageLane::compute,
        {kind_of(own.direction), 0, own, &chunk.whole.at(static_cast<std::size_t>(own.direction)),
         own.direction == Direction::weights ? nullptr : &chunk.send_drag});
  }

  /// Without FSDP, a later stage gathers while the pipeline fills, and reduces in one bucket while
  /// it drains. So only the first stage's transfers run beside its own layers.
  [[nodiscard]] bool transfers_beside_layers() const {
    return layout_.shards_each_pass() || stage_ == 0;
  }

  /// Gathers and reductions queue on one lane. While a unit runs, FSDP gathers the next unit's
  /// weights, and afterwards it reduces the finished unit's gradients. Without FSDP, all gathers
  /// are issued at the start of the step.
  void add_unit_by_unit(const ChunkPass& own) {
    std::vector<std::size_t> order = plan_.chunks[as_size(own.chunk)].units;
    if (own.direction != Direction::forward) std::ranges::reverse(order);
    const UnitCosts* previous = nullptr;
    for (const std::size_t place : order) {
      add_unit(own, place, previous);
      if (transfers_beside_layers()) previous = &costs_.units[place];
    }
    if (previous != nullptr) {
      add_reduce(own, *previous, previous->in_backward.slowdown);
    } else {
      for (const std::size_t place : order) add_reduce(own, costs_.units[place], 1);
    }
    if (reduces(own) && layout_.shards_each_pass()) wait_for_replicas();
  }

  /// `previous` is the unit before it, if that unit's transfers overlap this one.
  void add_unit(const ChunkPass& own, std::size_t place, const UnitCosts* previous) {
    const bool is_forward = own.direction == Direction::forward;
    const UnitCosts& unit = costs_.units[place];
    // The embedding and the head stay gathered from the forward pass to the backward pass.
    const bool is_gathered = gathers(own) && (is_forward || !plan_.units[place].layers.empty());
    const ActivityId gathered =
        is_gathered ? add_gather(own, unit, previous != nullptr) : kNoActivity;
    if (previous != nullptr) add_reduce(own, *previous, previous->in_backward.slowdown);
    if (is_forward && own.pass == 0 && unit.weight_casts.seconds > 0)
      add(StageLane::compute, {WorkKind::forward, 0, own, &unit.weight_casts}, gathered);
    const Interference& beside = is_forward ? unit.in_forward : unit.in_backward;
    const bool is_slowed = transfers_beside_layers() && (gathers(own) || reduces(own));
    add(StageLane::compute,
        {kind_of(own.direction), 0, own, &cost_in(unit, own.direction),
         is_slowed ? &beside.drag : nullptr},
        gathered);
  }

  ActivityId add_gather(const ChunkPass& own, const UnitCosts& unit, bool follows_unit) {
    if (unit.gather.seconds == 0) return kNoActivity;
    const bool is_forward = own.direction == Direction::forward;
    const bool is_early = follows_unit && (is_forward || job_.framework.prefetch_backward);
    const ActivityId after = !layout_.shards_each_pass() ? kNoActivity
                             : is_early                  ? before_last_compute_
                                                         : last_compute_;
    return add(StageLane::replicas, {WorkKind::gather, 0, own, &unit.gather}, after,
               is_early ? (is_forward ? unit.in_forward : unit.in_backward).slowdown : 1);
  }

  void add_reduce(const ChunkPass& own, const UnitCosts& unit, double slowdown) {
    if (!reduces(own) || unit.reduce.seconds == 0) return;
    add(StageLane::replicas, {WorkKind::reduce, 0, own, &unit.reduce}, last_compute_, slowdown);
  }

  ActivityId wait_for_replicas() {
    return add(StageLane::compute, {}, std::exchange(last_replica_transfer_, kNoActivity));
  }

  /// If the framework does not overlap them, runs every unit's gather or reduce in the compute
  /// lane.
  void add_exposed(WorkKind kind, LaunchedCost UnitCosts::*transfer) {
    if (overlaps_replicas(job_)) return;
    for (const Unit* unit : plan_.units_of(stage_, layout_.pp)) {
      const LaunchedCost& cost = costs_.units[as_size(unit - plan_.units.data())].*transfer;
      if (cost.seconds > 0) add(StageLane::compute, {kind, 0, {}, &cost});
    }
  }

  ActivityId finish_gradients() {
    add_exposed(WorkKind::reduce, &UnitCosts::reduce);
    const ActivityId ready = wait_for_replicas();
    last_compute_ = before_last_compute_ = kNoActivity;
    unlaunched_ = 0;
    return ready;
  }

  void add_update(ActivityId all_ready) {
    const LaunchedCost& cost = costs_.updates[as_size(stage_)];
    const ActivityId update = add(StageLane::compute, {WorkKind::update, 0, {}, &cost}, all_ready);
    lanes_.activities[update].blocks_host = true;
    add_exposed(WorkKind::gather, &UnitCosts::gather);
  }

  const StepPlan& plan_;
  const StepCosts& costs_;
  const TrainingJob& job_;
  const TrainingLayout& layout_;
  Count passes_;
  StepLanes lanes_;
  std::vector<ActivityId> sends_;
  std::vector<std::pair<ActivityId, std::size_t>> receives_;  ///< each with its place in sends_

  // State of the stage that is being laid out.
  Count stage_ = 0;
  ActivityId last_compute_ = kNoActivity;
  ActivityId before_last_compute_ = kNoActivity;
  ActivityId last_replica_transfer_ = kNoActivity;
  double unlaunched_ = 0;  ///< host seconds of transfers that no compute activity has counted yet
};

}  // namespace

const Choices& choices_of(WorkKind /*tag*/) {
  static const Choices choices{
      {"forward", "backward", "weight gradients", "send", "gather", "reduce", "update", "wait"}};
  return choices;
}

StepCosts::StepCosts(const StepPlan& plan, std::vector<UnitCosts> unit_costs,
                     const TrainingJob& job)
    : units(std::move(unit_costs)) {
  // Sends differ only in whether they leave the NVLink domain. Their drag is timed against the
  // commonest layer, which is the last unit before the embedding and the head.
  const std::size_t usual = plan.units.size() - 3;
  std::map<Count, OfChunk> by_stride;
  for (const Chunk& chunk : plan.chunks) {
    const Count stride =
        chunk.send.empty() ? 0 : std::get<Collective>(chunk.send.front().item.problem).stride;
    const auto [like, is_new] = by_stride.try_emplace(stride);
    if (is_new) like->second.send = launched_cost(chunk.send, job);
    if (is_new && overlaps_sends(job)) {
      like->second.send_drag =
          interference(plan.units[usual].forward, units[usual].forward, chunk.send, job).drag;
    }
    OfChunk& own = chunks.emplace_back(like->second);
    for (const std::size_t unit : chunk.units) {
      for (std::size_t i = 0; i < own.whole.size(); ++i)
        own.whole.at(i).add(cost_in(units[unit], static_cast<Direction>(i)));
    }
  }

  updates.reserve(plan.updates.size());
  for (const OperationGraph& update : plan.updates) updates.push_back(launched_cost(update, job));
}

StepLanes lay_out(const StepPlan& plan, const StepCosts& costs, const TrainingJob& job,
                  Count passes) {
  return LaneBuilder(plan, costs, job, passes).build();
}

}  // namespace warpline
