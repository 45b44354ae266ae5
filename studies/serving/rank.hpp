// One rank's scheduler: which requests it admits, what its next step holds, and which it pre-empts.
// It has no notion of time. The cost of planning a step does not grow with the decode batch.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "studies/serving/kv_cache.hpp"
#include "studies/serving/step_timer.hpp"
#include "workloads/plan/scheduling_rules.hpp"

namespace warpline {

using RequestId = std::size_t;  ///< a request's place in RequestTraffic::requests

/// Why the first waiting request did not start.
enum class Blocked : std::uint8_t { no, memory, budget, places, count_ };

struct RankRules {
  SchedulingRules scheduling;  ///< with this deployment's budget and max_running
  CacheShape cache;
  Count drafts = 0;
  double acceptance = 1;      ///< mean tokens that a decoding request gains in a step
  bool prefill_only = false;  ///< a request leaves after its prefill
};

/// What a rank counts over a run.
struct RankCounts {
  Count prompt_tokens = 0;  ///< computed, including recomputation after a pre-emption
  Count cached_tokens = 0;  ///< prompt tokens that hit the prefix cache
  Count output_tokens = 0;
  Count preemptions = 0;
  double peak_bytes = 0;
};

/// What became of requests in a step.
struct RankEvents {
  std::vector<RequestId> received;  ///< arrived prefilled, and joined as the step began
  std::vector<RequestId> prompted;  ///< got their first token as the step ended
  std::vector<RequestId> ended;

  void clear();
};

class Rank {
 public:
  /// Both must outlive it.
  Rank(const RankRules& rules, const RequestTraffic& traffic)
      : rules_(&rules), traffic_(&traffic), cache_(rules.cache) {}

  /// `prefilled` means that another worker has run the prefill, and produced the first token.
  void enqueue(RequestId id, bool prefilled);
  /// Begins a step, which is empty if there is nothing to run.
  const RankStep& begin_step(bool may_start_prompts);
  void end_step();

  [[nodiscard]] const RankStep& step() const { return step_; }
  [[nodiscard]] const RankEvents& events() const { return events_; }
  [[nodiscard]] Blocked blocked() const { return blocked_; }
  [[nodiscard]] Count waiting() const { return std::ssize(waiting_); }
  [[nodiscard]] Count decoding() const { return std::ssize(endings_); }
  [[nodiscard]] Count running() const { return decoding() + std::ssize(reading_); }
  [[nodiscard]] bool has_prompt() const {
    return !reading_.empty() || (!waiting_.empty() && !waiting_.front().prefilled);
  }
  [[nodiscard]] const RankCounts& counts() const { return counts_; }
  [[nodiscard]] double cache_bytes() const { return cache_.used_bytes(); }

 private:
  struct Sequence {
    RequestId id = 0;
    bool prefilled = false;
    Count generated = 0;  ///< output tokens so far; while decoding, stored minus `gained_`
    Count computed = 0;   ///< tokens of its prompt, and of any reply so far, that are in the cache
    Count fixed_bytes = 0;  ///< see CacheShape
    Count admission = 0;    ///< its position in the order of admission
  };

  [[nodiscard]] const ClientRequest& request(const Sequence& sequence) const {
    return traffic_->requests[sequence.id];
  }
  /// The hashes of the prompt's whole blocks, which other requests may share.
  [[nodiscard]] std::span<const Count> hashes(const Sequence& sequence) const;
  /// The tokens outside those hashed blocks, once the sequence has generated that many.
  [[nodiscard]] Count own_tokens(const Sequence& sequence, Count generated) const;
  [[nodiscard]] Count next_gain() const;
  [[nodiscard]] double output_reserve() const;

  /// Admits the first waiting request, if a batch slot, the KV cache and the token `budget` allow
  /// it.
  bool admit(Count budget);
  void admit_prefilled();
  void add_prompts(Count budget, bool may_start);
  /// Returns whether it had to pre-empt.
  bool add_decodes();
  void start_decoding(Sequence sequence);
  Sequence stop_decoding(Count admission);
  void leave(const Sequence& sequence, Count generated);
  void preempt_newest();

  const RankRules* rules_;
  const RequestTraffic* traffic_;
  KvCache cache_;
  std::deque<Sequence> waiting_;
  std::deque<Sequence> reading_;        ///< in prefill, the oldest first
  std::map<Count, Sequence> decoding_;  ///< by admission
  std::set<std::pair<Count, Count>>
      endings_;       ///< the `gained_` at which each ends, and its admission
  Count gained_ = 0;  ///< tokens that a request would have gained if it had decoded in every step
  Count decode_steps_ = 0;
  Count steps_at_preemption_ = 0;
  Count admissions_ = 0;
  Count context_ = 0;    ///< tokens of all decoding sequences
  Count remaining_ = 0;  ///< tokens that all running requests have yet to generate
  RankStep step_;
  RankEvents events_;
  Blocked blocked_ = Blocked::no;
  RankCounts counts_;
};

}  // namespace warpline
