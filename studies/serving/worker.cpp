#include "studies/serving/worker.hpp"

#include <algorithm>

namespace warpline {

Worker::Worker(const WorkerPool& pool, const HostCosts& host, const RequestTraffic& traffic,
               std::span<double> stages_free, PoolRecord& record)
    : pool_(&pool), host_(&host), stages_free_(stages_free), record_(&record) {
  seats_.reserve(as_size(pool.ranks));
  for (Count rank = 0; rank < pool.ranks; ++rank) seats_.push_back({Rank(pool.rules, traffic)});
}

void Worker::deliver(Count rank, RequestId id, bool prefilled, double now) {
  Seat& seat = seats_[as_size(rank)];
  --seat.expected;
  seat.inbox.push_back({now, id, prefilled});
}

Count Worker::load(Count rank) const {
  constexpr Count kWaitingWeight = 4;  // from vLLM's v1/engine/core_client.py
  const Seat& seat = seats_[as_size(rank)];
  return kWaitingWeight * (seat.expected + std::ssize(seat.inbox) + seat.rank.waiting()) +
         seat.rank.running();
}

void Worker::read_inboxes(double until) {
  steps_since_poll_ = 0;
  for (Seat& seat : seats_) {
    for (; !seat.inbox.empty() && seat.inbox.front().time <= until; seat.inbox.pop_front())
      seat.rank.enqueue(seat.inbox.front().id, seat.inbox.front().prefilled);
  }
}

/// A prefill on one rank stalls all ranks, so an engine may hold prompts until every rank has one.
bool Worker::may_start_prompts() {
  const Count most_steps = pool_->rules.scheduling.align_steps;
  if (most_steps == 0 || seats_.size() == 1) return true;
  const Count with_prompts =
      std::ranges::count_if(seats_, [](const Seat& seat) { return seat.rank.has_prompt(); });
  const bool all_decode =
      std::ranges::all_of(seats_, [](const Seat& seat) { return seat.rank.decoding() > 0; });
  const bool holds = with_prompts > 0 && with_prompts < std::ssize(seats_) && all_decode &&
                     steps_aligning_ < most_steps;
  steps_aligning_ = holds ? steps_aligning_ + 1 : 0;
  return !holds;
}

WorkerStep Worker::plan_step() {
  const Count drafts = pool_->rules.drafts;
  const bool may_start = may_start_prompts();
  const auto work = [&](const RankStep& rank) {
    return std::pair(rank.tokens(drafts), rank.context);
  };
  WorkerStep step;
  for (Seat& seat : seats_) {
    const RankStep& own = seat.rank.begin_step(may_start);
    if (work(own) > work(step.busiest)) step.busiest = own;
    step.all_tokens += own.tokens(drafts);
    step.all_decoding += own.decoding;
    step.decoders += seat.rank.decoding();
  }
  step.padded_tokens = step.busiest.tokens(drafts);
  return step;
}

double Worker::pass_stages(const WorkerStep& step, bool has_graph, double now) {
  const StepSeconds gpu = pool_->timer->time(step);
  const double stages = real(pool_->stages);
  // Without a graph the GPU runs no faster than the host launches its kernels.
  const double layers = std::max(gpu.layers, has_graph ? 0 : host_->launches) / stages;
  double time =
      now + host_->step + host_->request * real(step.busiest.decoding + step.busiest.chunks);
  for (double& free : stages_free_) {
    const bool is_last = &free == &stages_free_.back();
    free = time = std::max(time, free) + layers + (is_last ? gpu.end : gpu.send);
  }
  return time;
}

void Worker::record_step(const WorkerStep& step, double seconds) {
  PoolRecord& record = *record_;
  ++record.steps;
  record.busy_seconds += seconds;
  record.decoders += real(step.decoders);
  record.decoder_seconds += seconds * real(step.decoders);
  for (const Seat& seat : seats_) {
    record.running_seconds += seconds * real(seat.rank.running());
    record.blocked[seat.rank.blocked()] += seconds / real(pool_->ranks);
  }
  const bool has_prompt = step.busiest.chunks > 0;
  auto& largest = has_prompt ? record.largest_prompt_step : record.largest_decode_step;
  if (step.all_tokens >= largest.first.all_tokens) largest = {step, seconds};
  if (!has_prompt) return;
  record.decoders_with_prompts += real(step.decoders);
  record.decoder_seconds_with_prompts += seconds * real(step.decoders);
}

std::optional<double> Worker::begin_step(double now) {
  const SchedulingRules& rules = pool_->rules.scheduling;
  const bool was_idle = std::ranges::all_of(
      seats_, [](const Seat& seat) { return seat.rank.running() + seat.rank.waiting() == 0; });
  // With overlap, this step was planned when the previous one began, so it misses later arrivals.
  if (was_idle || steps_since_poll_ >= pool_->poll_steps)
    read_inboxes(rules.overlap && !was_idle ? last_start_ : now);
  WorkerStep step = plan_step();
  last_start_ = now;
  // Requests that needed only their first token may have ended with no step.
  is_stepping_ = step.all_tokens > 0 || std::ranges::any_of(seats_, [](const Seat& seat) {
                   return !seat.rank.events().ended.empty();
                 });
  if (step.all_tokens == 0) return is_stepping_ ? std::optional(now) : std::nullopt;

  const bool has_prompt = step.busiest.chunks > 0;
  steps_since_poll_ = has_prompt ? pool_->poll_steps : steps_since_poll_ + 1;
  // If only decode steps have CUDA graphs, a graph's size counts sequences and not draft tokens.
  const Count unit = rules.graphs_with_prompts ? 1 : pool_->rules.drafts + 1;
  const auto graph = std::ranges::lower_bound(rules.graph_sizes, step.padded_tokens / unit);
  const bool has_graph =
      graph != rules.graph_sizes.end() && (!has_prompt || rules.graphs_with_prompts);
  if (has_graph) step.padded_tokens = *graph * unit;
  const double end = pass_stages(step, has_graph, now);
  record_step(step, end - now);
  return end;
}

void Worker::end_step(double now, GapHistogram& gaps) {
  is_stepping_ = false;
  for (Seat& seat : seats_) {
    if (const Count received = std::ssize(seat.rank.events().received); received > 0)
      seat.joined.emplace_back(last_start_, received);
    if (Count others = seat.rank.step().decoding; others > 0) {
      for (const auto& [time, requests] : seat.joined) {
        gaps.add(now - time, std::min(requests, others));
        others -= requests;
      }
      gaps.add(now - std::exchange(seat.last_tokens, now), others);
      seat.joined.clear();
    }
    seat.rank.end_step();
    const Count prompted = std::min(std::ssize(seat.rank.events().prompted), seat.rank.decoding());
    if (prompted > 0) seat.joined.emplace_back(now, prompted);
  }
}

}  // namespace warpline
