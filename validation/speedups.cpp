#include "validation/speedups.hpp"

#include <cmath>

#include <fmt/core.h>

namespace warpline {
namespace {

/// The operation, and the value of each parameter that says what is computed and how it is timed.
using Shape = std::pair<std::size_t, std::vector<Value>>;

Shape shape_of(const Case& item) {
  Shape shape{item.problem.index(), {}};
  for (const auto& field : operation_of(item).parameters.fields()) {
    if (field.name != "impl" && field.name != "name") shape.second.push_back(field.get(item));
  }
  return shape;
}

struct Speedups {
  double log_sum = 0;  ///< of the measured ones
  std::vector<double> errors;
  std::vector<double> held_out_errors;
  std::vector<double> roofline_errors;

  void add(const Comparison& before, const Comparison& after) {
    const double measured = before.measurement->seconds / after.measurement->seconds;
    log_sum += std::log(measured);
    errors.push_back(before.seconds / after.seconds / measured - 1);
    if (after.held_out) held_out_errors.push_back(errors.back());
    roofline_errors.push_back(before.roofline_seconds / after.roofline_seconds / measured - 1);
  }
};

}  // namespace

Rows speedup_rows(std::span<const Comparison> comparisons, std::string_view base) {
  std::map<Shape, std::vector<const Comparison*>> on_base;
  for (const Comparison& row : comparisons) {
    if (row.label(Facet::hw) == base) on_base[shape_of(row.measurement->item)].push_back(&row);
  }
  std::map<std::pair<std::string, std::string>, Speedups> groups;
  for (const Comparison& row : comparisons) {
    const auto found = on_base.find(shape_of(row.measurement->item));
    if (row.label(Facet::hw) == base || found == on_base.end()) continue;
    const Comparison* before = std::ranges::max(found->second, {}, [&](const Comparison* other) {
      return other->label(Facet::impl) == row.label(Facet::impl);
    });
    groups[{row.label(Facet::hw), row.label(Facet::family)}].add(*before, row);
  }
  if (groups.empty()) {
    throw InputError(
        fmt::format("speedup_over is '{}', and no shape was measured on that GPU and on another",
                    base),
        "speedup_over");
  }
  Rows rows({"family", "base", "hw", "pairs", "measured_speedup", "mape_pct", "median_pct",
             "p90_pct", "bias_pct", "held_out_pairs", "held_out_mape_pct", "roofline_mape_pct"});
  for (const auto& [group, speedups] : groups) {
    const ErrorSummary all = summarise(speedups.errors);
    const ErrorSummary held_out = summarise(speedups.held_out_errors);
    rows.add({group.second, base, group.first, all.rows,
              ratio(std::exp(speedups.log_sum / real(all.rows))), percent(all.mean),
              percent(all.median), percent(all.p90), percent(all.bias), held_out.rows,
              held_out.rows > 0 ? Cell(percent(held_out.mean)) : Cell(),
              percent(summarise(speedups.roofline_errors).mean)});
  }
  return rows;
}

}  // namespace warpline
