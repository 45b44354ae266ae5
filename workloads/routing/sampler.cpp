#include "workloads/routing/sampler.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "workloads/routing/binomial.hpp"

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
        group_taken_by_(as_size(model.expert_groups), -1),
        picks_(as_size(model.topk)) {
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

  /// Whole numbers, in proportion to the load's.
  [[nodiscard]] const Counts& weights() const { return weights_; }
  [[nodiscard]] std::size_t group_of(std::size_t expert) const { return groups_of_[expert]; }

  /// The next token's experts, in the order drawn.
  std::span<const std::size_t> next_token() {
    ++token_;
    groups_ = 0;
    for (std::size_t& expert : picks_) {
      expert = draw();
      expert_taken_by_[expert] = token_;
      if (std::exchange(group_taken_by_[groups_of_[expert]], token_) != token_) ++groups_;
    }
    return picks_;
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
  std::vector<std::size_t> picks_;
  Count token_ = 0;
  Count groups_ = 0;  ///< groups that the current token has taken
};

/// Estimates the chance that a token picks each expert. Counting picks would leave a rare expert's
/// chance as noisy as the sample. So each draw is credited to all the experts that it could have
/// picked, by the chance that each had: its weight over the weight of all that were allowed.
class ChanceEstimator {
 public:
  ChanceEstimator(const TokenSampler& sampler, const Model& model)
      : sampler_(sampler),
        weights_(sampler.weights()),
        most_groups_(as_size(model.topk_groups)),
        group_weights_(as_size(model.expert_groups)),
        group_credit_(group_weights_.size()),
        missed_credit_(weights_.size()),
        picked_(weights_.size()) {
    for (std::size_t expert = 0; expert < weights_.size(); ++expert) {
      group_weights_[sampler.group_of(expert)] += weights_[expert];
      all_weight_ += weights_[expert];
    }
  }

  void add(std::span<const std::size_t> token) {
    ++tokens_;
    groups_.clear();
    Count weight_of_groups = 0;
    Count taken = 0;
    double open = 0;    // credit for a unit of weight, while any group may be taken
    double closed = 0;  // and once the token has all its groups
    for (const std::size_t expert : token) {
      const bool is_open = groups_.size() < most_groups_;
      const Count allowed = (is_open ? all_weight_ : weight_of_groups) - taken;
      if (allowed > 0) (is_open ? open : closed) += 1 / real(allowed);
      missed_credit_[expert] -= open + closed;
      ++picked_[expert];
      taken += weights_[expert];
      if (const std::size_t group = sampler_.group_of(expert);
          is_open && !contains(groups_, group)) {
        groups_.push_back(group);
        weight_of_groups += group_weights_[group];
      }
    }
    all_credit_ += open;
    for (const std::size_t group : groups_) group_credit_[group] += closed;
    for (const std::size_t expert : token) missed_credit_[expert] += open + closed;
  }

  /// The plain count is the less noisy for an expert that most tokens pick, so it weighs more
  /// there.
  [[nodiscard]] double chance(std::size_t expert) const {
    const double counted = real(picked_[expert]) / real(tokens_);
    if (weights_[expert] == 0) return counted;
    const double credit =
        all_credit_ + group_credit_[sampler_.group_of(expert)] - missed_credit_[expert];
    return std::lerp(std::min(real(weights_[expert]) * credit / real(tokens_), 1.0), counted,
                     counted);
  }

 private:
  const TokenSampler& sampler_;
  const Counts& weights_;
  std::size_t most_groups_;
  Counts group_weights_;
  Count all_weight_ = 0;
  double all_credit_ = 0;
  std::vector<double> group_credit_;
  std::vector<double> missed_credit_;  ///< of the draws that came after the token took the expert
  Counts picked_;
  Count tokens_ = 0;
  std::vector<std::size_t> groups_;  ///< that the current token has taken
};

std::vector<double> pick_chances(const LayerLoad& load, const Model& model, Random& random) {
  std::vector<double> chances(as_size(model.experts), real(model.topk) / real(model.experts));
  if (std::ranges::min(load.weights) == std::ranges::max(load.weights)) return chances;
  TokenSampler sampler(load, model, random);
  ChanceEstimator estimator(sampler, model);
  for (Count pairs = 0; pairs < kMostDrawnPairs; pairs += model.topk)
    estimator.add(sampler.next_token());
  for (std::size_t expert = 0; expert < chances.size(); ++expert)
    chances[expert] = estimator.chance(expert);
  return chances;
}

/// Adds `missing` picks to one GPU's counts, or takes some away. They are shared in proportion to
/// the counts' variances, as conditioning on the sum would share them. No count passes `tokens`.
void settle_sum(std::span<Count> counts, std::span<const double> chances, Count tokens,
                Count missing, Random& random) {
  constexpr double kLeastVariance = 1e-6;  // so that any expert that has a chance can take a pick
  const Count step = missing > 0 ? 1 : -1;
  const auto room = [&](std::size_t expert) {
    return step > 0 ? tokens - counts[expert] : counts[expert];
  };
  std::vector<double> variances(chances.size());
  while (missing != 0) {
    double later = 0;  // the variance of this expert and those after it
    for (std::size_t expert = 0; expert < counts.size(); ++expert) {
      const double chance = chances[expert];
      later += variances[expert] =
          chance > 0 && room(expert) > 0 ? std::max(chance * (1 - chance), kLeastVariance) : 0;
    }
    for (std::size_t expert = 0; expert < counts.size() && missing != 0; ++expert) {
      if (variances[expert] == 0) continue;
      const Count moved = std::min(
          draw_binomial(std::abs(missing), variances[expert] / later, random), room(expert));
      counts[expert] += step * moved;
      missing -= step * moved;
      later -= variances[expert];
    }
  }
}

/// Each count is binomial, and a GPU's counts sum to topk picks a token.
void draw_counts(std::span<const double> chances, Count topk, std::span<const Count> tokens,
                 Random& random, TokenMatrix& picks) {
  for (Count source = 0; source < picks.sources(); ++source) {
    InterruptCheck::poll();
    const Count own = tokens[as_size(source)];
    const std::span counts(&picks(source, 0), chances.size());
    Count missing = own * topk;
    for (std::size_t expert = 0; expert < counts.size(); ++expert)
      missing -= counts[expert] = draw_binomial(own, chances[expert], random);
    settle_sum(counts, chances, own, missing, random);
  }
}

void deal_recorded(const LayerLoad& load, Count topk, std::span<const Count> tokens, Random& random,
                   TokenMatrix& picks) {
  const Counts order = random.permutation(std::ssize(load.routes) / topk);
  std::size_t dealt = 0;
  for (Count source = 0; source < picks.sources(); ++source) {
    const Count rounds = tokens[as_size(source)] / std::ssize(order);
    const Count rest = tokens[as_size(source)] % std::ssize(order);
    if (rounds > 0) {
      for (const Count expert : load.routes) picks(source, expert) += rounds;
    }
    for (Count token = 0; token < rest; ++token) {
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
  if (std::accumulate(tokens.begin(), tokens.end(), Count{0}) * model.topk > kMostDrawnPairs) {
    draw_counts(pick_chances(load, model, random), model.topk, tokens, random, picks);
    return picks;
  }
  TokenSampler sampler(load, model, random);
  for (Count source = 0; source < picks.sources(); ++source) {
    InterruptCheck::poll();
    for (Count token = 0; token < tokens[as_size(source)]; ++token) {
      for (const std::size_t expert : sampler.next_token())
        ++picks(source, static_cast<Count>(expert));
    }
  }
  return picks;
}

}  // namespace warpline
