#include "studies/kernel.hpp"

#include <fmt/core.h>

#include "studies/evidence_text.hpp"
#include "studies/kernel_explanation.hpp"
#include "workloads/tuning.hpp"

namespace warpline {
namespace {

constexpr double kUtilisationStep = 1e-4;
constexpr std::size_t kImplParameter = 1;  // see with_common_parameters()

/// The summary, without the results that every study has.
std::array<Cell, 8> own_summary(const Prediction& prediction, const Evidence& evidence) {
  const auto& [lowered, estimate] = prediction;
  const auto [low, high] = interval_cells(evidence.interval(estimate.seconds));
  return {name(estimate.runner_up()),
          figure(lowered.roofline.flop / estimate.seconds / kTera),
          microseconds(lowered.roofline.seconds()),
          Number{estimate.clock_hz / kMega, 4},
          Number{estimate.joules / estimate.seconds, 4},
          evidence.applies ? Cell(percent(evidence.nearest->mean)) : Cell(),
          low,
          high};
}

/// It keeps little of a prediction, which is large and quick to make again.
class KernelStudy final : public Study {
 public:
  explicit KernelStudy(Case item) : operation_(operation_of(item)), item_(std::move(item)) {}

  void set(std::size_t parameter, const Value& value) override {
    operation_.parameters.fields()[parameter].set(item_, value);
  }
  [[nodiscard]] Value get(std::size_t parameter) const override {
    return operation_.parameters.fields()[parameter].get(item_);
  }
  void prepare(Platform& platform) override { operation_.prepare(item_, platform); }

  [[nodiscard]] Sentences warnings() const override {
    if (memory_bytes_ <= platform().gpu().dram.size) return {};
    const auto size = [](double value) { return format_quantity(value, Dimension::bytes, 4); };
    return {fmt::format("the operands take {}, and dram.size is {}", size(memory_bytes_),
                        size(platform().gpu().dram.size))};
  }
  [[nodiscard]] Sentences notes() const override {
    const Prediction prediction = predict(item_, platform());
    Sentences notes = operation_.notes(item_, prediction.lowered, platform());
    append(notes, tuning_notes(item_, prediction, platform()));
    return notes;
  }
  [[nodiscard]] std::string evidence() const override {
    return kernel_evidence(item_, evidence_, platform());
  }
  void explain(Explanation& out) const override { explain_kernel(item_, platform(), out); }

  void add_lists(Details& details, bool brief) const override {
    const auto [lowered, estimate] = predict(item_, platform());
    Rows parts({"name", "time_us"});
    for (const BreakdownItem& part : breakdown(lowered.kernels, lowered.main, lowered.roofline,
                                               platform().machine(), item_.run))
      parts.add({part.name, Number{part.seconds / kMicro}});
    details.lists.insert(details.lists.begin(), {"breakdown", parts});
    if (brief) return;
    Rows changes({"key", "factor", "time_us"});
    for (const HardwareChange& change : rank_hardware_changes(item_, platform()))
      changes.add({change.key, change.factor, microseconds(change.seconds)});
    details.lists.emplace_back("hardware_changes", changes);
  }

 private:
  Verdict solve(StudyRow& row) override {
    const Prediction prediction = predict(item_, platform());
    const auto& [lowered, estimate] = prediction;
    evidence_ = evidence_for(item_, lowered, platform());
    memory_bytes_ = lowered.memory_bytes;
    row.show_used(kImplParameter, lowered.impl);
    for (const Cell& cell : own_summary(prediction, evidence_)) row.put(cell);
    for (const ChosenColumn& chosen : operation_.chosen)
      row.put(*chosen.field, chosen.get(lowered));
    const double steps_per_second = 1 / (estimate.seconds * kUtilisationStep);
    for (const Resource resource : kEvery<Resource>)
      row.put(
          percent(real(rounded(estimate.busy[resource] * steps_per_second)) * kUtilisationStep));
    return {estimate.seconds, joules_of(prediction), estimate.attributed, evidence_.applies};
  }

  const Operation& operation_;
  Case item_;
  Evidence evidence_;
  double memory_bytes_ = 0;
};

}  // namespace

const Columns& summary_columns() {
  static const Columns columns{
      "time_us", "limiter",   "runner_up",          "tflops",      "datasheet_us", "clock_mhz",
      "power_w", "validated", "measured_error_pct", "time_low_us", "time_high_us"};
  return columns;
}

void fill_summary(std::span<Cell> cells, const Case& item, const Prediction& prediction,
                  const Platform& platform) {
  const Evidence evidence = evidence_for(item, prediction.lowered, platform);
  const auto [runner_up, tflops, datasheet, clock, power, error, low, high] =
      own_summary(prediction, evidence);
  std::ranges::copy(
      std::array<Cell, 11>{microseconds(prediction.estimate.seconds),
                           name(prediction.estimate.limiter()), runner_up, tflops, datasheet, clock,
                           power, evidence.applies, error, low, high},
      cells.begin());
}

StudyInfo kernel_study(const Operation& operation) {
  StudyInfo info{.name = std::string(operation.name),
                 .summary = std::string(operation.summary),
                 .examples = {fmt::format("{} {}", operation.name, operation.example)},
                 .results = summary_columns(),
                 .headline = {"impl", "time_us", "limiter", "runner_up", "tflops", "clock_mhz",
                              "validated", "used_tile_m", "used_tile_n", "used_split_k"},
                 .make = [&operation] { return std::make_unique<KernelStudy>(operation.blank); },
                 .is_kernel = true};
  for (const FieldInfo& field : operation.parameters.fields()) info.parameters.push_back(&field);
  for (const ChosenColumn& chosen : operation.chosen) info.results.push_back(chosen.name);
  for (const ResourceInfo& resource : kResources)
    info.results.push_back(std::string(resource.name) + "_pct");
  return info;
}

Question kernel_question(const BoundCase& bound) {
  return {&studies()[bound.item.problem.index()], std::make_shared<KernelStudy>(bound.item),
          bound.platform};
}

}  // namespace warpline
