#include "cli/views/columns.hpp"

#include <algorithm>

#include "studies/evidence.hpp"
#include "workloads/case_table.hpp"

namespace warpline {
namespace {

constexpr int kRateDigits = 5;
constexpr double kUtilisationStep = 1e-4;

}  // namespace

const Columns& summary_columns() {
  static const Columns columns{"time_us", "limiter",      "runner_up",
                               "tflops",  "datasheet_us", "clock_mhz",
                               "power_w", "validated",    "measured_error_pct"};
  return columns;
}

void fill_summary(std::span<Cell> cells, const Case& item, const Prediction& prediction,
                  const Platform& platform) {
  const auto& [lowered, estimate] = prediction;
  const Evidence evidence = evidence_for(item, lowered, platform);
  const std::initializer_list<Cell> summary{
      microseconds(estimate.seconds),
      name(estimate.limiter()),
      name(estimate.runner_up()),
      Number{lowered.roofline.flop / estimate.seconds / kTera, kRateDigits},
      microseconds(lowered.roofline.seconds()),
      Number{estimate.clock_hz / kMega, kRateDigits - 1},
      Number{estimate.joules / estimate.seconds, kRateDigits - 1},
      evidence.applies,
      evidence.applies ? Cell(percent(evidence.nearest->mean)) : Cell()};
  std::ranges::copy(summary, cells.begin());
}

ResultRow::ResultRow(const Operation& operation, std::span<const Platform::Key> settings)
    : operation_(operation), settings_(settings.begin(), settings.end()), columns_{"op", "hw"} {
  for (const auto& field : operation.parameters.fields()) {
    if (field.name == "impl") impl_column_ = columns_.size();
    columns_.push_back(field.name);
  }
  for (const Platform::Key& key : settings) columns_.push_back(setting_column(key));
  first_result_ = columns_.size();
  columns_.insert(columns_.end(), summary_columns().begin(), summary_columns().end());
  for (const ChosenColumn& chosen : operation.chosen) columns_.push_back(chosen.name);
  for (const ResourceInfo& resource : kResources) {
    columns_.push_back(std::string(resource.name) + "_pct");
  }
  columns_.emplace_back("error");
  cells_.resize(columns_.size());
  storage_.resize(columns_.size());
}

void ResultRow::set_inputs(const Case& item, const Platform& platform) {
  cells_[0] = operation_.name;
  cells_[1] = storage_[1] = platform.name();
  std::size_t index = 0;
  for (const auto& field : operation_.parameters.fields()) {
    const Value value = field.get(item);
    set_input(index, field, value);
    if (field.is_unset(value)) cells_[kFirstInput + index] = {};
    ++index;
  }
  for (const Platform::Key& key : settings_) set_input(index++, *key.field, platform.get(key));
}

void ResultRow::set_input(std::size_t index, const FieldInfo& field, const Value& value) {
  cells_[kFirstInput + index] = cell_of(field, value, storage_[kFirstInput + index]);
}

void ResultRow::set_results(const Case& item, const Prediction& prediction,
                            const Platform& platform) {
  cells_[impl_column_] = prediction.lowered.impl;
  std::size_t column = first_result_;
  fill_summary(std::span(cells_).subspan(column), item, prediction, platform);
  column += summary_columns().size();
  for (const ChosenColumn& chosen : operation_.chosen) {
    cells_[column] = cell_of(*chosen.field, chosen.get(prediction.lowered), storage_[column]);
    ++column;
  }
  const double steps_per_second = 1 / (prediction.estimate.seconds * kUtilisationStep);
  for (const Resource resource : kEvery<Resource>) {
    cells_[column++] = percent(
        real(rounded(prediction.estimate.busy[resource] * steps_per_second)) * kUtilisationStep);
  }
  cells_.back() = {};
}

void ResultRow::set_error(const Case& item, std::string_view reason) {
  cells_[impl_column_] = storage_[impl_column_] = item.impl;
  std::ranges::fill(std::span(cells_).subspan(first_result_), Cell());
  cells_.back() = storage_.back() = reason;
}

}  // namespace warpline
