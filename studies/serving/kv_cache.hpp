// One rank's memory for caches: pages of tokens, fixed states, and prefixes that requests share.
#pragma once

#include <functional>
#include <list>
#include <span>
#include <unordered_map>

#include "studies/serving/traffic.hpp"

namespace warpline {

struct CacheShape {
  double capacity = 0;     ///< bytes
  double token_bytes = 0;  ///< that each further token of a long sequence takes
  Count block = 1;         ///< tokens in a page
  /// What a sequence that ends at that length keeps besides: its windows and its states.
  std::function<double(Count length)> fixed_bytes = [](Count) { return 0.0; };

  /// Of a sequence that shares nothing.
  [[nodiscard]] double bytes_of(Count length) const {
    return real(round_up(length, block)) * token_bytes + fixed_bytes(length);
  }
};

/// Counts pages in a time that does not grow with the number of sequences. All that decode grow by
/// the same tokens in a step, so it is enough to know how many are at each place within their page.
class KvCache {
 public:
  /// The shape must outlive it.
  explicit KvCache(const CacheShape& shape) : shape_(&shape), at_place_(as_size(shape.block)) {}

  [[nodiscard]] double used_bytes() const;
  /// Prefixes that no request uses count as free, since they are evicted when room is needed.
  [[nodiscard]] double free_bytes() const { return shape_->capacity - used_bytes(); }

  /// `tokens` are the sequence's own, without any that hashes stand for.
  void add(Count tokens, Count fixed_bytes);
  void remove(Count tokens, Count fixed_bytes);
  /// A sequence that has `tokens` of its own starts or stops growing with the others.
  void start_growing(Count tokens) { ++growing_at(tokens); }
  void stop_growing(Count tokens) { --growing_at(tokens); }
  /// The bytes that the growing sequences need for `tokens` more each.
  [[nodiscard]] double growth_bytes(Count tokens) const;
  void grow(Count tokens);

  /// How many of the first hashes are cached, and the bytes that holding all of them would add.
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
  Counts at_place_;  ///< growing sequences, by their tokens less `grown_`, modulo a page
  std::unordered_map<Count, Prefix> prefixes_;
  std::list<Count> unheld_;  ///< the least recently used first
};

}  // namespace warpline
