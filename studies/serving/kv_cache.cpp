#include "studies/serving/kv_cache.hpp"

namespace warpline {

double KvCache::used_bytes() const {
  return real(pages_ * shape_->block) * shape_->token_bytes + real(fixed_bytes_) +
         real(std::ssize(prefixes_) - std::ssize(unheld_)) * prefix_bytes();
}

void KvCache::add(Count tokens, Count fixed_bytes) {
  pages_ += ceil_div(tokens, shape_->block);
  fixed_bytes_ += fixed_bytes;
  evict();
}

void KvCache::remove(Count tokens, Count fixed_bytes) {
  pages_ -= ceil_div(tokens, shape_->block);
  fixed_bytes_ -= fixed_bytes;
}

std::size_t KvCache::place_of(Count tokens) const {
  const Count block = shape_->block;
  return as_size(((tokens - grown_) % block + block) % block);
}

Count KvCache::new_pages(Count tokens) const {
  // A sequence needs a page for its next token if it now fills whole pages.
  Count pages = 0;
  for (Count gained = 0; gained < tokens; ++gained) pages += at_place_[place_of(-gained)];
  return pages;
}

double KvCache::growth_bytes(Count tokens) const {
  return real(new_pages(tokens) * shape_->block) * shape_->token_bytes;
}

void KvCache::grow(Count tokens) {
  pages_ += new_pages(tokens);
  grown_ += tokens;
  evict();
}

std::pair<Count, double> KvCache::look_up(std::span<const Count> hashes) const {
  Count hits = 0;
  Count not_held = 0;
  for (Count place = 0; const Count hash : hashes) {
    const auto found = prefixes_.find(hash);
    if (found != prefixes_.end() && hits == place) ++hits;
    if (found == prefixes_.end() || found->second.holders == 0) ++not_held;
    ++place;
  }
  return {hits, real(not_held) * prefix_bytes()};
}

void KvCache::hold(std::span<const Count> hashes) {
  for (const Count hash : hashes) {
    const auto [found, is_new] = prefixes_.try_emplace(hash);
    if (found->second.holders++ == 0 && !is_new) unheld_.erase(found->second.place);
  }
}

void KvCache::release(std::span<const Count> hashes) {
  // From the end, so that a prompt's last blocks are evicted before the first, which more share.
  for (std::size_t i = hashes.size(); i-- > 0;) {
    Prefix& prefix = prefixes_.at(hashes[i]);
    if (--prefix.holders == 0) prefix.place = unheld_.insert(unheld_.end(), hashes[i]);
  }
}

void KvCache::evict() {
  while (!unheld_.empty() && real(std::ssize(unheld_)) * prefix_bytes() > free_bytes()) {
    prefixes_.erase(unheld_.front());
    unheld_.pop_front();
  }
}

}  // namespace warpline
