// Predictions beside measurements, and their error by group.
#pragma once

#include "studies/evidence.hpp"
#include "validation/measurements.hpp"

namespace warpline {

/// What rows can be grouped by. `size` is the decade of the measured time, `regime` tells
/// prefill from decode, and `family` is family_of().
enum class Facet : std::uint8_t {
  op,
  hw,
  impl,
  dtype,
  precision,
  size,
  regime,
  mask,
  head_dim,
  family,
  count_
};
const Choices& choices_of(Facet);

using FacetLabels = std::array<std::string, kCountOf<Facet>>;

struct Comparison {
  const Measurement* measurement = nullptr;
  double seconds = 0;
  double roofline_seconds = 0;
  Limiter limiter = Limiter::latency;
  bool held_out = false;
  FacetLabels labels;
  std::vector<double> demand;             ///< the model's, for each of the measurement's readings
  std::optional<ErrorInterval> interval;  ///< as an answer gives it, in seconds

  /// Relative, and above zero where the prediction is too slow.
  [[nodiscard]] double error() const { return seconds / measurement->seconds - 1; }
  [[nodiscard]] const std::string& label(Facet facet) const {
    return labels.at(static_cast<std::size_t>(facet));
  }
};

/// Throws an InputError that gives the row's place.
std::vector<Comparison> compare(std::span<const Measurement> measurements);

/// Statistics of the absolute relative error; `bias` is the signed mean. All 0 with no rows.
struct ErrorSummary {
  Count rows = 0;
  double mean = 0;
  double median = 0;
  double p90 = 0;
  double worst = 0;
  double bias = 0;
};

ErrorSummary summarise(std::vector<double> errors);

struct GroupScore {
  FacetLabels labels;  ///< "all" for a facet that the rows are not grouped by
  ErrorSummary all;
  ErrorSummary held_out;
  ErrorSummary roofline;
  Count with_interval = 0;             ///< held-out rows that have an interval
  Count in_interval = 0;               ///< those of them whose measured time is inside it
  const Platform* platform = nullptr;  ///< none if the rows are of several GPUs
};

/// A score for each group that has rows, sorted by label and sizes from short to long.
std::vector<GroupScore> score_groups(std::span<const Comparison> rows, std::span<const Facet> by);

}  // namespace warpline
