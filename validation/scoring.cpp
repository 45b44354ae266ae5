#include "validation/scoring.hpp"

#include <cmath>
#include <numeric>

#include "base/statistics.hpp"

namespace warpline {
namespace {

constexpr auto kSizeLabels = std::to_array<std::string_view>(
    {"under 10 us", "10 to 100 us", "0.1 to 1 ms", "1 to 10 ms", "over 10 ms"});
static_assert(kSizeLabels.size() == kSizeClasses);

}  // namespace

const Choices& choices_of(Facet /*tag*/) {
  static const Choices choices{
      {"op", "hw", "impl", "dtype", "precision", "size", "regime", "mask", "head_dim", "family"},
      {{"gpu", "hw"}, {"recipe", "impl"}, {"type", "dtype"}}};
  return choices;
}

std::vector<Comparison> compare(std::span<const Measurement> measurements) {
  std::vector<Comparison> rows;
  rows.reserve(measurements.size());
  for (const Measurement& measured : measurements) {
    const auto [lowered, estimate] = at_place(measured.place, [&] { return predict(measured); });
    rows.push_back(
        {&measured,
         estimate.seconds,
         lowered.roofline.seconds(),
         estimate.limiter(),
         is_held_out(measured.item),
         {std::string(operation_of(measured.item).name), measured.platform->name(),
          std::string(lowered.impl), std::string(name(lowered.dtype)),
          format_of(lowered.dtype).quantized() ? "quantised" : "plain",
          std::string(kSizeLabels[size_class(measured.seconds)]), std::string(lowered.regime),
          std::string(lowered.mask), lowered.head_dim > 0 ? std::to_string(lowered.head_dim) : "",
          std::string(family_of(measured.item, lowered))}});
    rows.back().interval =
        evidence_for(measured.item, lowered, *measured.platform).interval(estimate.seconds);
    for (const Reading& reading : measured.readings)
      rows.back().demand.push_back(reading.counter->modelled(estimate));
  }
  return rows;
}

ErrorSummary summarise(std::vector<double> errors) {
  if (errors.empty()) return {};
  const auto mean = [&] {
    return std::accumulate(errors.begin(), errors.end(), 0.0) / real(std::ssize(errors));
  };
  const double bias = mean();
  for (double& error : errors) error = std::abs(error);
  std::ranges::sort(errors);
  return {std::ssize(errors),    mean(),        quantile(errors, 0.5),
          quantile(errors, 0.9), errors.back(), bias};
}

std::vector<GroupScore> score_groups(std::span<const Comparison> rows, std::span<const Facet> by) {
  struct Errors {
    FacetLabels labels;
    std::vector<double> all;
    std::vector<double> held_out;
    std::vector<double> roofline;
    Count with_interval = 0;
    Count in_interval = 0;
    const Platform* platform = nullptr;
  };
  std::map<std::vector<std::string>, Errors> groups;
  for (const Comparison& row : rows) {
    FacetLabels labels;
    labels.fill("all");
    std::vector<std::string> order;
    for (const Facet facet : by) {
      const auto index = static_cast<std::size_t>(facet);
      labels.at(index) = row.labels.at(index);
      order.push_back(facet == Facet::size ? std::to_string(size_class(row.measurement->seconds))
                                           : labels.at(index));
    }
    Errors& errors = groups[order];
    errors.labels = labels;
    const Platform* platform = row.measurement->platform.get();
    if (errors.all.empty()) errors.platform = platform;
    if (errors.platform != nullptr && errors.platform->name() != platform->name())
      errors.platform = nullptr;
    if (row.held_out && row.interval) {
      const double measured = row.measurement->seconds;
      ++errors.with_interval;
      if (measured >= row.interval->low && measured <= row.interval->high) ++errors.in_interval;
    }
    errors.all.push_back(row.error());
    if (row.held_out) errors.held_out.push_back(row.error());
    errors.roofline.push_back(row.roofline_seconds / row.measurement->seconds - 1);
  }
  std::vector<GroupScore> scores;
  scores.reserve(groups.size());
  for (const auto& [order, errors] : groups) {
    scores.push_back({errors.labels, summarise(errors.all), summarise(errors.held_out),
                      summarise(errors.roofline), errors.with_interval, errors.in_interval,
                      errors.platform});
  }
  return scores;
}

}  // namespace warpline
