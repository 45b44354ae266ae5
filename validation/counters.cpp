#include "validation/counters.hpp"

#include <cmath>

#include <fmt/core.h>

#include "validation/import/recording.hpp"

namespace warpline {

double Counter::modelled(const Estimate& estimate) const {
  return resource == Resource::tensor ? kPercent * estimate.utilisation(resource)
                                      : estimate.work[resource];
}

std::span<const Counter> counters() {
  constexpr std::string_view kWarps = "warp instructions";
  static const std::vector<Counter> all{
      {Resource::tensor,
       "counted_tensor_pct",
       "% of the time",
       {"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"}},
      {Resource::issue, "counted_issue_instructions", kWarps, {"sm__inst_executed.sum"}},
      {Resource::fma, "counted_fma_instructions", kWarps, {"sm__inst_executed_pipe_fma.sum"}},
      {Resource::alu, "counted_alu_instructions", kWarps, {"sm__inst_executed_pipe_alu.sum"}},
      {Resource::sfu, "counted_sfu_instructions", kWarps, {"sm__inst_executed_pipe_xu.sum"}},
      {Resource::l2, "counted_l2_bytes", "bytes", {"lts__t_bytes.sum"}},
      {Resource::dram,
       "counted_dram_bytes",
       "bytes",
       {"dram__bytes_read.sum", "dram__bytes_write.sum"}}};
  return all;
}

const Names& counter_metrics() {
  static const Names metrics = [] {
    Names all;
    for (const Counter& counter : counters())
      all.insert(all.end(), counter.metrics.begin(), counter.metrics.end());
    return all;
  }();
  return metrics;
}

std::vector<Assignment> counter_cells(const MetricValues& values) {
  std::vector<Assignment> cells;
  for (const Counter& counter : counters()) {
    double sum = 0;
    for (const std::string_view metric : counter.metrics)
      sum += values.contains(metric) ? values.at(metric) : NAN;
    if (std::isfinite(sum))
      cells.push_back({std::string(counter.column), fmt::format("{:.12g}", sum)});
  }
  return cells;
}

std::vector<Reading> readings_in(const Table& table, const TableRow& row) {
  std::vector<Reading> readings;
  for (const Counter& counter : counters()) {
    if (!cell_of(table, row, counter.column).empty())
      readings.push_back({&counter, quantity_in(table, row, counter.column)});
  }
  return readings;
}

}  // namespace warpline
