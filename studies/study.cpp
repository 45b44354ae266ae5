#include "studies/study.hpp"

#include <algorithm>

#include "studies/options.hpp"

namespace warpline {
namespace {

constexpr std::array<std::string_view, 4> kCommonResults{"time_us", "limiter", "energy_j",
                                                         "validated"};

}  // namespace

std::size_t StudyInfo::find(std::string_view parameter) const {
  return as_size(std::ranges::find(parameters, parameter, &FieldInfo::name) - parameters.begin());
}

Names StudyInfo::parameter_names() const {
  Names names;
  for (const FieldInfo* field : parameters) names.emplace_back(field->name);
  return names;
}

StudyRow::StudyRow(const StudyInfo& info, std::span<const Platform::Key> settings)
    : info_(info), settings_(settings.begin(), settings.end()), columns_{"op", "hw"} {
  columns_.reserve(2 * (info.parameters.size() + info.results.size()));
  for (const FieldInfo* field : info.parameters) {
    columns_.push_back(field->name);
    if (!field->rule.names_unit) columns_.back() += column_suffix(field->rule.unit);
  }
  for (const Platform::Key& key : settings) columns_.push_back(setting_column(key));
  first_result_ = columns_.size();
  for (const std::string& column : info.results) {
    if (!contains(kCommonResults, column)) own_results_.push_back(columns_.size());
    columns_.push_back(column);
  }
  for (std::size_t i = 0; i < kCommonResults.size(); ++i) {
    common_results_[i] = place_of(columns_, kCommonResults[i]);
    if (common_results_[i] == columns_.size()) columns_.emplace_back(kCommonResults[i]);
  }
  columns_.emplace_back("error");
  cells_.resize(columns_.size());
  storage_.resize(columns_.size());
}

void StudyRow::show_inputs(const Study& study, const Platform& platform) {
  cells_[0] = info_.name;
  cells_[1] = storage_[1] = platform.name();
  std::size_t input = 0;
  for (const FieldInfo* field : info_.parameters) {
    const Value value = study.get(input);
    show_input(input++, *field, field->is_unset(value) ? Unset{} : value);
  }
  for (const Platform::Key& key : settings_) show_input(input++, *key.field, platform.get(key));
}

void StudyRow::show_input(std::size_t input, const FieldInfo& field, const Value& value) {
  const bool blank = !info_.is_kernel && input < info_.parameters.size() && field.is_unset(value);
  cells_[kFirstInput + input] =
      blank ? Cell() : cell_of(field, value, storage_[kFirstInput + input]);
}

void StudyRow::show_used(std::size_t parameter, const Cell& cell) {
  used_parameter_ = parameter;
  cells_[kFirstInput + parameter] = cell;
}

void StudyRow::put(std::initializer_list<Cell> cells) {
  for (const Cell& cell : cells) put(cell);
}

void StudyRow::put(const FieldInfo& field, const Value& value) {
  put(cell_of(field, value, storage_[own_results_[next_]]));
}

void StudyRow::finish(const Verdict& verdict) {
  const auto [time, limiter, energy, validated] = common_results_;
  cells_[time] = microseconds(verdict.seconds);
  cells_[limiter] = name(verdict.limiters.largest());
  cells_[energy] = joules(verdict.joules);
  cells_[validated] = verdict.validated;
  cells_.back() = {};
  next_ = 0;
}

void StudyRow::fail(const Study& study, std::string_view reason) {
  if (const auto used = used_parameter_)
    show_input(*used, *info_.parameters[*used], study.get(*used));
  std::ranges::fill(std::span(cells_).subspan(first_result_), Cell());
  cells_.back() = storage_.back() = reason;
  next_ = 0;
}

std::shared_ptr<const Platform> Study::load_platform(const Overrides& overrides) {
  if (overrides.hw.empty()) refuse_missing_hw();
  const auto loaded = std::make_shared<Platform>(*shared_platform(overrides.hw));
  prepare(*loaded);
  apply_settings(*loaded, overrides);
  return loaded;
}

const Verdict& Study::run(const Platform& platform, StudyRow& row) {
  platform_ = &platform;
  verdict_ = solve(row);
  row.finish(verdict_);
  return verdict_;
}

}  // namespace warpline
