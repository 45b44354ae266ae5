#include "validation/error_record.hpp"

#include <cmath>

#include "base/statistics.hpp"

namespace warpline {
namespace {

/// A group with this many rows weighs its own interval and its parent group's equally.
constexpr double kParentWeight = 20;
constexpr auto kDecades = std::to_array<std::string_view>({"0s", "10us", "100us", "1ms", "10ms"});
static_assert(kDecades.size() == kSizeClasses);

/// The value that `share` of future rows are expected to fall under. A new row is equally likely to
/// land in any of the n + 1 gaps around n sorted values, so fewer rows give a wider interval.
double expected_quantile(std::span<const double> sorted, double share) {
  const double count = real(std::ssize(sorted));
  if (count < 2) return sorted.front();
  return quantile(sorted, std::clamp((share * (count + 1) - 1) / (count - 1), 0.0, 1.0));
}

/// The 10th and 90th percentiles, shrunk towards `parent`, which counts as `weight` rows.
ErrorInterval shrunk_interval(std::vector<double> ratios, ErrorInterval parent, double weight) {
  if (ratios.empty()) return parent;
  std::ranges::sort(ratios);
  const double own = real(std::ssize(ratios)) / (real(std::ssize(ratios)) + weight);
  return {std::lerp(parent.low, expected_quantile(ratios, 0.1), own),
          std::lerp(parent.high, expected_quantile(ratios, 0.9), own)};
}

struct RecordedKind {
  std::string family;  ///< with its GPU
  std::vector<SizeRange> sizes;
  std::vector<double> held_out_errors;
  std::vector<double> ratios;  ///< measured over predicted, of the shapes that are not held out
  std::array<std::vector<double>, kSizeClasses> ratios_by_size;

  void widen(const Traits& traits) {
    for (std::size_t i = 0; i < traits.size_names.size(); ++i) {
      const double value = traits.sizes[i];
      if (i == sizes.size()) sizes.push_back({traits.size_names[i], value, value});
      SizeRange& range = sizes[i];
      range.least = std::min(range.least, value);
      range.most = std::max(range.most, value);
      if (range.name == kListedSize && !contains(range.listed, value))
        range.listed.insert(std::ranges::upper_bound(range.listed, value), value);
    }
  }

  /// Each decade of time is shrunk towards the whole kind's interval, which is shrunk towards the
  /// family's. An interval always contains the prediction itself.
  [[nodiscard]] std::string intervals(ErrorInterval of_family) const {
    const ErrorInterval whole = shrunk_interval(ratios, of_family, kParentWeight);
    const auto thousandths = [](double ratio) { return std::round(1000 * ratio) / 1000; };
    std::vector<SizeRange> decades;
    decades.reserve(kSizeClasses);
    for (std::size_t i = 0; i < kSizeClasses; ++i) {
      const auto [low, high] = shrunk_interval(ratios_by_size[i], whole, kParentWeight);
      decades.push_back(
          {kDecades[i], thousandths(std::min(low, 1.0)), thousandths(std::max(high, 1.0))});
    }
    return format_ranges(decades);
  }
};

/// The cells that tell one kind from another.
std::vector<std::string> kind_cells(const Comparison& row, const Traits& traits) {
  const RunConditions& run = row.measurement->item.run;
  return {row.label(Facet::op),
          row.label(Facet::hw),
          row.label(Facet::impl),
          row.label(Facet::dtype),
          row.label(Facet::regime),
          row.label(Facet::mask),
          row.label(Facet::head_dim),
          std::string(name(traits.input)),
          std::string(traits.with_helper ? traits.helper : ""),
          std::to_string(run.replay_copies),
          std::to_string(run.replays)};
}

}  // namespace

Rows error_record(std::span<const Comparison> comparisons) {
  std::map<std::vector<std::string>, RecordedKind> kinds;
  std::map<std::string, std::vector<double>> families;
  for (const Comparison& row : comparisons) {
    const Measurement& measured = *row.measurement;
    const Traits traits = traits_of(measured.item, predict(measured).lowered);
    if (!traits.plain || !measured.platform->is_stock() || measured.item.run.sustained ||
        measured.item.run.locked_mhz > 0)
      continue;
    RecordedKind& kind = kinds[kind_cells(row, traits)];
    kind.family = row.label(Facet::hw) + ' ' + row.label(Facet::family);
    kind.widen(traits);
    if (row.held_out) {
      kind.held_out_errors.push_back(row.error());
      continue;
    }
    for (std::vector<double>* ratios :
         {&families[kind.family], &kind.ratios, &kind.ratios_by_size[size_class(row.seconds)]})
      ratios->push_back(measured.seconds / row.seconds);
  }

  Rows rows({"op", "hw", "impl", "dtype", "regime", "mask", "head_dim", "input_dtype", "helper",
             "replay_copies", "replays", "held_out_rows", "held_out_mape_pct", "sizes",
             "measured_over_predicted"});
  for (const auto& [labels, kind] : kinds) {
    if (kind.held_out_errors.empty() || families[kind.family].empty()) continue;
    const ErrorSummary held_out = summarise(kind.held_out_errors);
    const std::string sizes = format_ranges(kind.sizes);
    const std::string intervals = kind.intervals(shrunk_interval(families[kind.family], {}, 0));
    Cells cells(labels.begin(), labels.end());
    cells.insert(cells.end(), {held_out.rows, percent(held_out.mean), sizes, intervals});
    rows.add(cells);
  }
  return rows;
}

}  // namespace warpline
