// Hardware counters beside the model's demand.
#pragma once

#include "workloads/case_table.hpp"

namespace warpline {

struct Counter {
  Resource resource;
  std::string_view column;
  std::string_view unit;
  Names metrics;  ///< as CUPTI and Nsight Compute name them; they add up

  /// The model's value for this counter, in `unit`.
  [[nodiscard]] double modelled(const Estimate& estimate) const;
};

std::span<const Counter> counters();
/// The metrics of all the counters.
const Names& counter_metrics();

using MetricValues = std::map<std::string_view, double>;

/// A cell for each counter whose metrics are all there.
std::vector<Assignment> counter_cells(const MetricValues& values);

struct Reading {
  const Counter* counter = nullptr;
  double value = 0;
};

/// Throws InputError.
std::vector<Reading> readings_in(const Table& table, const TableRow& row);

}  // namespace warpline
