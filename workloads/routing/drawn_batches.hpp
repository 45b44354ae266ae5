// A cache of random batches. Every policy routes the same ones, and drawing costs more than
// routing.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "workloads/routing/sampler.hpp"

namespace warpline {

struct DrawnBatch {
  TokenMatrix picks;
  Random random;  ///< the generator's state after the draw, which the policy continues from
};

/// Keeps the batches of the latest step, for one model and load. Threads may share it.
class DrawnBatches {
 public:
  /// What draw_picks() gives with Random(seed, use). One `use` must always have the same load.
  std::shared_ptr<const DrawnBatch> draw(const LayerLoad& load, const Model& model,
                                         const Counts& tokens, Count seed, Count use);

 private:
  std::mutex mutex_;
  Counts tokens_;  ///< of each GPU, in all that are kept
  std::map<std::pair<Count, Count>, std::shared_ptr<const DrawnBatch>> kept_;  ///< by seed and use
};

}  // namespace warpline
