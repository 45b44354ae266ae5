#include "workloads/routing/sampler.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"

namespace warpline {
namespace {

constexpr Count kAllWeight = Count{1} << 30;
constexpr int kTries = 16;  // draws from all experts, before falling back to the allowed ones

class TokenSampler {
 public:
  TokenSampler(const LayerLoad& load, const Model& model, Random& random)
      : model_(model),
        random_(random),
        expert_taken_by_(as_size(model.experts), -1),
        group_taken_by_(as_size(model.expert_groups), -1) {
    const double total = std::accumulate(load.weights.begin(), load.weights.end(), 0.0);
    Count end = 0;
    for (const double weight : load.weights) {
      groups_of_.push_back(ends_.size() / as_size(model.experts / model.expert_groups));
      weights_.push_back(static_cast<Count>(std::ceil(weight / total * real(kAllWeight))));
      ends_.push_back(end += weights_.back());
    }
    // Chen and Asau's guide table: where the search for a point may start.
    const Count guides = 4 * model.experts;
    while (end >> guide_shift_ > guides) ++guide_shift_;
    for (Count point = 0; point < end; point += Count{1} << guide_shift_)
      guide_.push_back(as_size(std::ranges::upper_bound(ends_, point) - ends_.begin()));
  }

  void add_token(Count source, TokenMatrix& picks) {
    ++token_;
    groups_ = 0;
    for (Count pick = 0; pick < model_.topk; ++pick) {
      const std::size_t expert = draw();
      expert_taken_by_[expert] = token_;
      if (std::exchange(group_taken_by_[groups_of_[expert]], token_) != token_) ++groups_;
      ++picks(source, static_cast<Count>(expert));
    }
  }

 private:
  [[nodiscard]] bool allows(std::size_t expert) const {
    return expert_taken_by_[expert] != token_ &&
           (groups_ < model_.topk_groups || group_taken_by_[groups_of_[expert]] == token_);
  }

  std::size_t draw() {
    for (int tries = 0; tries < kTries; ++tries) {
      const Count point = random_.below(ends_.back());
      std::size_t expert = guide_[as_size(point >> guide_shift_)];
      while (ends_[expert] <= point) ++expert;
      if (allows(expert)) return expert;
    }
    return draw_allowed();
  }

  /// If the group limit leaves only experts with no weight, they are equally likely.
  std::size_t draw_allowed() {
    Count weight = 0;
    Count allowed = 0;
    for (std::size_t expert = 0; expert < weights_.size(); ++expert) {
      if (!allows(expert)) continue;
      weight += weights_[expert];
      ++allowed;
    }
    Count point = random_.below(or_else(weight, allowed));
    for (std::size_t expert = 0;; ++expert) {
      if (allows(expert)) point -= weight > 0 ? weights_[expert] : 1;
      if (point < 0) return expert;
    }
  }

  const Model& model_;
  Random& random_;
  Counts weights_;
  Counts ends_;  ///< running sums of the weights
  std::vector<std::size_t> groups_of_;
  std::vector<std::size_t> guide_;
  int guide_shift_ = 0;
  Counts expert_taken_by_;  ///< the last token to take each expert
  Counts group_taken_by_;   ///< the last token to take each group
  Count token_ = 0;
  Count groups_ = 0;  ///< groups that the current token has taken
};

void deal_recorded(const LayerLoad& load, Count topk, std::span<const Count> tokens, Random& random,
                   TokenMatrix& picks) {
  const Counts order = random.permutation(std::ssize(load.routes) / topk);
  std::size_t dealt = 0;
  for (Count source = 0; source < picks.sources(); ++source) {
    for (Count token = 0; token < tokens[as_size(source)]; ++token) {
      const Count first = order[dealt++ % order.size()] * topk;
      for (Count pick = first; pick < first + topk; ++pick)
        ++picks(source, load.routes[as_size(pick)]);
    }
  }
}

}  // namespace

TokenMatrix draw_picks(const LayerLoad& load, const Model& model, std::span<const Count> tokens,
                       Random& random) {
  TokenMatrix picks(std::ssize(tokens), model.experts);
  if (!load.routes.empty()) {
    deal_recorded(load, model.topk, tokens, random, picks);
    return picks;
  }
  TokenSampler sampler(load, model, random);
  for (Count source = 0; source < picks.sources(); ++source) {
    InterruptCheck::poll();
    for (Count token = 0; token < tokens[as_size(source)]; ++token)
      sampler.add_token(source, picks);
  }
  return picks;
}

}  // namespace warpline
