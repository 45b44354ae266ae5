#include "studies/serving/cost_curve.hpp"

#include <bit>
#include <cmath>

namespace warpline {
namespace {

constexpr Count kVisitsBeforeSolving = 8;

/// The two levels around a value, each with its share.
std::array<std::pair<Count, double>, 2> levels_around(double value) {
  const auto [low, high] = half_octave_around(static_cast<Count>(value));
  const double share = (value - real(low)) / real(high - low);
  return {{{low, 1 - share}, {high, share}}};
}

}  // namespace

std::pair<Count, Count> half_octave_around(Count size) {
  const auto power = static_cast<Count>(std::bit_floor(as_size(size)));
  const Count half = std::max<Count>(power / 2, 1);
  const Count low = size < power + half ? power : power + half;
  return {low, low + half};
}

CostCurve::Knots::iterator CostCurve::knot_at(Count size) {
  const auto found = knots_.lower_bound(size);
  if (found != knots_.end() && found->first == size) return found;
  return knots_.emplace_hint(found, size, Knot{solve_(size)});
}

double CostCurve::seconds(Count size, StepWeight weight) {
  const auto take = [&](Knot& knot, double share) {
    knot.weight.steps += weight.steps * share;
    knot.weight.decoders += weight.decoders * share;
    return knot.cost.seconds * share;
  };
  const auto [low, high] = half_octave_around(size);
  auto above = knots_.lower_bound(size);
  if (above != knots_.end() && above->first == size) return take(above->second, 1);
  if (size == low) return take(knot_at(size)->second, 1);
  if (above == knots_.end() || above->first > high) above = knot_at(high);
  const auto below =
      above == knots_.begin() || std::prev(above)->first < low ? knot_at(low) : std::prev(above);

  const Count least_gap = below->first / resolution_;
  const bool is_apart = std::min(size - below->first, above->first - size) >= least_gap;
  if (is_apart && ++below->second.visits > kVisitsBeforeSolving) {
    below->second.visits = 0;
    return take(knot_at(size)->second, 1);
  }
  const double share = real(size - below->first) / real(above->first - below->first);
  return take(below->second, 1 - share) + take(above->second, share);
}

void CostCurve::take_totals(CostTotals& totals) {
  for (auto& [size, knot] : knots_) {
    const StepWeight weight = std::exchange(knot.weight, {});
    totals.of_steps.add(knot.cost, weight.steps);
    totals.seen_by_decoders.add(knot.cost, weight.decoders);
  }
}

double CostSurface::seconds(Count size, double first, double second, StepWeight weight) {
  double seconds = 0;
  for (const auto& [one, one_share] : levels_around(first)) {
    for (const auto& [other, other_share] : levels_around(second)) {
      const double share = one_share * other_share;
      if (share == 0) continue;
      auto curve = curves_.find({one, other});
      if (curve == curves_.end()) {
        const auto solve = [solve = solve_, a = one, b = other](Count at) {
          return solve(at, a, b);
        };
        curve = curves_.try_emplace({one, other}, solve, resolution_).first;
      }
      seconds += share * curve->second.seconds(size, weight * share);
    }
  }
  return seconds;
}

void CostSurface::take_totals(CostTotals& totals) {
  for (auto& [levels, curve] : curves_) curve.take_totals(totals);
}

}  // namespace warpline
