// One rank's KV cache: pages of tokens, fixed-size states, and prefixes that requests share.
#pragma once

#include <functional>
#include <list>
#include <span>
#include <unordered_map>

#include "studies/serving/traffic.hpp"

namespace warpline {

struct CacheShape {
  double capacity = 0;     ///< bytes
  double token_bytes = 0;  ///< per additional token of a long sequence
  Count block = 1;         ///< tokens in a page
  /// The bytes of sliding windows and recurrent states, for a sequence of that final length.
  std::function<double(Count length)> fixed_bytes = [](Count) { return 0.0; };

  /// The bytes of a sequence that shares no prefix.
  [[nodiscard]] double bytes_of(Count length) const {
    return real(round_up(length, block)) * token_bytes + fixed_bytes(length);
  }
};

/// Counts pages in a time independent of the number of sequences. All decoding sequences gain the
/// same number of tokens in a step, so it only tracks how many are at each offset within a page.
class KvCache {
 public:
  /// The shape must outlive it.
  explicit KvCache(const CacheShape& shape) : shape_(&shape), at_place_(as_size(shape.block)) {}

  [[nodiscard]] double used_bytes() const;
  /// Prefixes that no request uses count as free, since they are evicted when room is needed.
  [[nodiscard]] double free_bytes() const { return shape_->capacity - used_bytes(); }

  /// `tokens` excludes the prefix blocks that hold() accounts for.
  void add(Count tokens, Count fixed_bytes);
  void remove(Count tokens, Count fixed_bytes);
  /// A sequence with `tokens` unshared tokens starts or stops decoding.
  void start_growing(Count tokens) { ++growing_at(tokens); }
  void stop_growing(Count tokens) { --growing_at(tokens); }
  /// The bytes that the growing sequences need for `tokens` more each.
  [[nodiscard]] double growth_bytes(Count tokens) const;
  void grow(Count tokens);

  /// Returns how many leading hashes are cached, and the bytes that hold() of all of them would
  /// add.
  [[nodiscard]] std::pair<Count, double> look_up(std::span<const Count> hashes) const;
  void hold(std::span<const Count> hashes);
  void release(std::span<const Count> hashes);

 private:
  struct Prefix {
    Count holders = 0;
    std::list<Count>::iterator place;  ///< in `unheld_`, if it has no holders
  };

  [[nodiscard]] std::size_t place_of(Count tokens) const;
  Count& growing_at(Count tokens) { return at_place_[place_of(tokens)]; }
  [[nodiscard]] Count new_pages(Count tokens) const;
  [[nodiscard]] double prefix_bytes() const { return real(kHashedTokens) * shape_->token_bytes; }
  void evict();

  const CacheShape* shape_;
  Count pages_ = 0;
  Count fixed_bytes_ = 0;
  Count grown_ = 0;  ///< tokens that a sequence would have gained if it had grown from the start
  Counts at_place_;  ///< decoding sequences, indexed by (tokens - grown_) mod page size
  std::unordered_map<Count, Prefix> prefixes_;
  std::list<Count> unheld_;  ///< the least recently used first
};

}  // namespace warpline
