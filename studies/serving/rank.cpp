#include "studies/serving/rank.hpp"

#include <cmath>

namespace warpline {

void RankEvents::clear() {
  received.clear();
  prompted.clear();
  ended.clear();
}

void Rank::enqueue(RequestId id, bool prefilled) {
  waiting_.push_back({.id = id, .prefilled = prefilled});
}

std::span<const Count> Rank::hashes(const Sequence& sequence) const {
  const ClientRequest& asked = request(sequence);
  return std::span(asked.hashes)
      .first(std::min(asked.hashes.size(), as_size(asked.input / kHashedTokens)));
}

Count Rank::own_tokens(const Sequence& sequence, Count generated) const {
  return request(sequence).input - std::ssize(hashes(sequence)) * kHashedTokens + generated;
}

/// The tokens that every request gains in the next step: a whole number, whose mean over the steps
/// is `acceptance`.
Count Rank::next_gain() const {
  return rounded(real(decode_steps_ + 1) * rules_->acceptance) - gained_;
}

double Rank::output_reserve() const {
  const SchedulingRules& rules = rules_->scheduling;
  if (rules.reserve_steps == 0) return rules.output_reserve;
  const double fallen = real(decode_steps_ - steps_at_preemption_) / real(rules.reserve_steps);
  return std::lerp(rules.output_reserve, rules.least_output_reserve, std::min(fallen, 1.0));
}

bool Rank::admit(Count budget) {
  const SchedulingRules& rules = rules_->scheduling;
  const CacheShape& shape = rules_->cache;
  Sequence sequence = waiting_.front();
  const ClientRequest& asked = request(sequence);
  const Count length = asked.input + sequence.generated;
  const auto [hits, shared_bytes] = cache_.look_up(hashes(sequence));
  // The last token is always computed, since it gives the next one.
  const Count known =
      std::max(hits * kHashedTokens, asked.known_prefix / shape.block * shape.block);
  sequence.computed = sequence.prefilled ? length : std::min(known, length - 1);

  const Count output = rules_->prefill_only ? 1 : asked.output;
  sequence.fixed_bytes = rounded(shape.fixed_bytes(asked.input + output));
  // KV cache is allocated for the whole prompt, and for the first token that it produces.
  const Count tokens = own_tokens(sequence, sequence.generated + 1);
  const Count remaining = remaining_ + output - sequence.generated;
  const double reserved = output_reserve() * real(remaining + (running() + 1) * (shape.block - 1));
  const double needed = (real(round_up(tokens, shape.block)) + reserved) * shape.token_bytes +
                        real(sequence.fixed_bytes) + shared_bytes;
  // A pre-empted request's prompt and reply together may exceed the budget, so it is chunked even
  // if the engine does not chunk prompts.
  const bool may_be_cut = rules.chunking || sequence.generated > 0;
  const Count least_tokens = sequence.prefilled ? 0 : may_be_cut ? 1 : length - sequence.computed;
  blocked_ = running() >= rules.max_running                  ? Blocked::places
             : needed > cache_.free_bytes() && running() > 0 ? Blocked::memory
             : least_tokens > budget                         ? Blocked::budget
                                                             : Blocked::no;
  if (blocked_ != Blocked::no) return false;

  cache_.hold(hashes(sequence));
  cache_.add(tokens, sequence.fixed_bytes);
  if (!sequence.prefilled && sequence.generated == 0) counts_.cached_tokens += sequence.computed;
  remaining_ = remaining;
  sequence.admission = admissions_++;
  waiting_.pop_front();
  reading_.push_back(sequence);
  return true;
}

void Rank::start_decoding(Sequence sequence) {
  const ClientRequest& asked = request(sequence);
  ++sequence.generated;
  --remaining_;
  if (!sequence.prefilled) ++counts_.output_tokens;
  if (rules_->prefill_only || sequence.generated == asked.output) {
    leave(sequence, sequence.generated);
    return events_.ended.push_back(sequence.id);
  }
  cache_.start_growing(own_tokens(sequence, sequence.generated));
  context_ += asked.input + sequence.generated;
  sequence.generated -= gained_;
  endings_.emplace(asked.output - sequence.generated, sequence.admission);
  decoding_.emplace(sequence.admission, sequence);
}

Rank::Sequence Rank::stop_decoding(Count admission) {
  Sequence sequence = decoding_.extract(admission).mapped();
  const ClientRequest& asked = request(sequence);
  endings_.erase({asked.output - sequence.generated, admission});
  sequence.generated += gained_;
  cache_.stop_growing(own_tokens(sequence, sequence.generated));
  context_ -= asked.input + sequence.generated;
  remaining_ -= asked.output - sequence.generated;
  leave(sequence, sequence.generated);
  return sequence;
}

void Rank::leave(const Sequence& sequence, Count generated) {
  cache_.remove(own_tokens(sequence, generated), sequence.fixed_bytes);
  cache_.release(hashes(sequence));
}

/// The newest request loses its KV cache and goes to the head of the queue. Its prompt and its
/// reply so far are recomputed later.
void Rank::preempt_newest() {
  Sequence sequence;
  if (reading_.empty()) {
    sequence = stop_decoding(decoding_.rbegin()->first);
  } else {
    sequence = reading_.back();
    reading_.pop_back();
    remaining_ -= request(sequence).output - sequence.generated;
    leave(sequence, sequence.generated + 1);
  }
  sequence.prefilled = false;
  waiting_.push_front(sequence);
  ++counts_.preemptions;
  steps_at_preemption_ = decode_steps_;
}

void Rank::admit_prefilled() {
  while (!waiting_.empty() && waiting_.front().prefilled && admit(0)) {
    const Sequence sequence = reading_.back();
    reading_.pop_back();
    events_.received.push_back(sequence.id);
    start_decoding(sequence);
  }
}

void Rank::add_prompts(Count budget, bool may_start) {
  for (std::size_t i = 0;; ++i) {
    if (i == reading_.size() &&
        !(may_start && !waiting_.empty() && !waiting_.front().prefilled && admit(budget)))
      return;
    Sequence& sequence = reading_[i];
    const Count tokens =
        std::min(request(sequence).input + sequence.generated - sequence.computed, budget);
    if (tokens <= 0) return;
    step_.add_chunk(tokens, sequence.computed);
    sequence.computed += tokens;
    counts_.prompt_tokens += tokens;
    budget -= tokens;
  }
}

bool Rank::add_decodes() {
  if (decoding_.empty()) return false;
  const Count gain = next_gain();
  const Count before = counts_.preemptions;
  while (cache_.growth_bytes(gain) > cache_.free_bytes() && running() > 1) preempt_newest();
  step_.decoding = decoding();
  step_.context = context_;
  cache_.grow(gain);
  gained_ += gain;
  ++decode_steps_;
  context_ += gain * decoding();
  remaining_ -= gain * decoding();
  counts_.output_tokens += gain * decoding();
  return counts_.preemptions > before;
}

const RankStep& Rank::begin_step(bool may_start_prompts) {
  const SchedulingRules& rules = rules_->scheduling;
  step_ = {};
  events_.clear();
  blocked_ = Blocked::no;
  admit_prefilled();
  if (rules.mixed) {
    const bool preempted = add_decodes();
    add_prompts(rules.budget - step_.tokens(rules_->drafts), may_start_prompts && !preempted);
    if (preempted) blocked_ = Blocked::memory;
  } else {
    add_prompts(rules.budget, may_start_prompts);
    if (step_.chunks == 0 && add_decodes()) blocked_ = Blocked::memory;
  }
  counts_.peak_bytes = std::max(counts_.peak_bytes, cache_.used_bytes());
  return step_;
}

void Rank::end_step() {
  while (!endings_.empty() && endings_.begin()->first <= gained_) {
    const Sequence sequence = stop_decoding(endings_.begin()->second);
    counts_.output_tokens -= sequence.generated - request(sequence).output;  // drafts past its end
    events_.ended.push_back(sequence.id);
  }
  while (!reading_.empty() && reading_.front().computed ==
                                  request(reading_.front()).input + reading_.front().generated) {
    const Sequence sequence = reading_.front();
    reading_.pop_front();
    if (sequence.generated == 0) events_.prompted.push_back(sequence.id);
    start_decoding(sequence);
  }
}

}  // namespace warpline
