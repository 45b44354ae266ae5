#include "workloads/routing/drawn_batches.hpp"

namespace warpline {

std::shared_ptr<const DrawnBatch> DrawnBatches::draw(const LayerLoad& load, const Model& model,
                                                     const Counts& tokens, Count seed, Count use) {
  constexpr std::size_t kMostKeptCells = std::size_t{1} << 23U;  // 64 MiB
  const std::scoped_lock lock(mutex_);
  if (tokens != tokens_) {
    tokens_ = tokens;
    kept_.clear();
  }
  if (const auto found = kept_.find({seed, use}); found != kept_.end()) return found->second;
  Random random(seed, use);
  TokenMatrix picks = draw_picks(load, model, tokens, random);
  auto batch = std::make_shared<const DrawnBatch>(DrawnBatch{std::move(picks), random});
  if (kept_.size() * batch->picks.cells().size() < kMostKeptCells) kept_[{seed, use}] = batch;
  return batch;
}

}  // namespace warpline
