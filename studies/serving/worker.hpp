// One engine's loop: it takes requests from its ranks' inboxes, and runs the ranks in step.
#pragma once

#include "studies/serving/queue.hpp"

namespace warpline {

/// With a pipeline, this is one of the batches in flight, and shares the stages with the others.
class Worker {
 public:
  /// `stages_free` says when each pipeline stage is next free. All must outlive the worker.
  Worker(const WorkerPool& pool, const HostCosts& host, const RequestTraffic& traffic,
         std::span<double> stages_free, PoolRecord& record);

  /// Counts a request towards a rank's load, from when it is chosen until it is delivered.
  void expect(Count rank) { ++seats_[as_size(rank)].expected; }
  void deliver(Count rank, RequestId id, bool prefilled, double now);
  /// The rank's load, as vLLM's router scores it.
  [[nodiscard]] Count load(Count rank) const;

  /// Returns when the step ends, or nothing if there is nothing to run.
  std::optional<double> begin_step(double now);
  void end_step(double now, GapHistogram& gaps);
  [[nodiscard]] bool is_stepping() const { return is_stepping_; }

  template <class Visit>
  void for_each_rank(Visit visit) const {
    for (const Seat& seat : seats_) visit(seat.rank);
  }

 private:
  struct Delivery {
    double time = 0;
    RequestId id = 0;
    bool prefilled = false;
  };
  struct Seat {
    Rank rank;
    std::deque<Delivery> inbox;
    Count expected = 0;
    double last_tokens = 0;  ///< when its decoding requests last got tokens
    /// Requests that got their first token since `last_tokens`, as pairs of a time and a count.
    std::vector<std::pair<double, Count>> joined;
  };

  void read_inboxes(double until);
  [[nodiscard]] bool may_start_prompts();
  WorkerStep plan_step();
  /// Returns when the step leaves the last stage.
  double pass_stages(const WorkerStep& step, bool has_graph, double now);
  void record_step(const WorkerStep& step, double seconds);

  const WorkerPool* pool_;
  const HostCosts* host_;
  std::span<double> stages_free_;
  PoolRecord* record_;
  std::vector<Seat> seats_;
  bool is_stepping_ = false;
  double last_start_ = 0;
  Count steps_since_poll_ = 0;
  Count steps_aligning_ = 0;
};

}  // namespace warpline
