// What goes on a roofline: the operations that are drawn, and the ceilings that bind them.
#pragma once

#include "report/html/plot.hpp"
#include "studies/analysis.hpp"

namespace warpline {

/// FLOP for each byte of operands, and TFLOP/s.
inline Datum datum_of(const Analysed& one, double seconds) {
  return {one.flop() / one.roofline.bytes, one.flop() / seconds / kTera};
}

inline double highest(const Ceiling& ceiling) {
  return std::max(ceiling.datasheet, ceiling.sustained) / kTera;
}

/// The highest of the ceilings, in TFLOP/s or TB/s.
inline double highest(const std::vector<Ceiling>& ceilings) {
  double top = 0;
  for (const Ceiling& ceiling : ceilings) top = std::max(top, highest(ceiling));
  return top;
}

class Plotted {
 public:
  /// The weight under which an operation gets no label, and no ceiling of its own.
  static constexpr double kNotable = 0.04;

  explicit Plotted(const Analysis& analysis) : analysis_(analysis) {
    // A workload's tiniest operations, such as the norm of one last token, would stretch the axes.
    // A list of cases has every one drawn.
    const bool is_workload = !analysis.phase.empty() ||
                             std::ranges::any_of(analysis.operations, [](const Analysed& one) {
                               return one.calls != 1;
                             });
    for (const Analysed& one : analysis.operations)
      longest_ = std::max(longest_, one.flop() > 0 ? one.total_seconds() : 0);
    const double least =
        is_workload ? std::min(0.002 * analysis.seconds(), kNotable * longest_) : 0;
    for (const Analysed& one : analysis.operations) {
      if (one.flop() == 0 || one.total_seconds() <= least) continue;
      if (!is_workload || !is_minor_bystander(one)) drawn_.push_back(&one);
    }
  }

  [[nodiscard]] const std::vector<const Analysed*>& drawn() const { return drawn_; }
  /// The operation's total time, relative to that of the longest one drawn.
  [[nodiscard]] double weight(const Analysed& one) const { return one.total_seconds() / longest_; }

  /// The same operation before a what-if; null if there is none.
  [[nodiscard]] const Analysed* before(const Analysed& one) const {
    if (!analysis_.before) return nullptr;
    return &analysis_.before->operations[as_size(&one - analysis_.operations.data())];
  }

  /// Whether a compute ceiling binds: some operation of its type is near the ridge point or beyond.
  /// The longest operation's ceiling always counts, so that there is always a roof.
  [[nodiscard]] bool binds_level(const Ceiling& ceiling) const {
    const double ridge = highest(ceiling) / highest(analysis_.memory.front());
    return std::ranges::any_of(drawn_, [&](const Analysed* one) {
      return contains(ceiling.types, one->dtype) && weight(*one) >= kNotable &&
             (weight(*one) == 1 || datum_of(*one, 1).x > ridge / 4);
    });
  }

  /// DRAM always binds. A faster memory does if an operation lies above the slower one's ceiling.
  [[nodiscard]] bool binds_slope(const Ceiling& ceiling) const {
    if (&ceiling == &analysis_.memory.front()) return true;
    const Ceiling& slower = *std::prev(&ceiling);
    return std::ranges::any_of(drawn_, [&](const Analysed* one) {
      const Datum at = datum_of(*one, one->estimate.seconds);
      return weight(*one) >= kNotable && at.y > at.x * highest(slower);
    });
  }

 private:
  /// A short operation that a what-if barely moves. Leaving it out makes the arrows longer.
  [[nodiscard]] bool is_minor_bystander(const Analysed& one) const {
    const Analysed* was = before(one);
    return was != nullptr && weight(one) < 3 * kNotable &&
           std::abs(was->estimate.seconds / one.estimate.seconds - 1) < 0.1;
  }

  const Analysis& analysis_;
  double longest_ = 0;
  std::vector<const Analysed*> drawn_;
};

}  // namespace warpline
