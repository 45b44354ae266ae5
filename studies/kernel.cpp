#include "studies/kernel.hpp"

#include <fmt/core.h>

#include "studies/evidence_text.hpp"
#include "studies/kernel_explanation.hpp"
#include "studies/kernel_sizes.hpp"
#include "workloads/kernels/user/sizes.hpp"
#include "workloads/tuning.hpp"

namespace warpline {
namespace {

constexpr double kUtilisationStep = 1e-4;
constexpr std::size_t kImplParameter = 1;  // see with_common_parameters()

/// Calls `put` with each cell of the summary, without the results that every study has.
template <class Put>
void put_own_summary(const Prediction& prediction, const Evidence& evidence, Put put) {
  const auto& [lowered, estimate] = prediction;
  put(name(estimate.runner_up()));
  put(figure(lowered.roofline.flop / estimate.seconds / kTera));
  put(microseconds(lowered.roofline.seconds()));
  put(Number{estimate.clock_hz / kMega, 4});
  put(Number{estimate.joules / estimate.seconds, 4});
  evidence.applies ? put(percent(evidence.nearest->mean)) : put(Cell());
  const std::optional<ErrorInterval> interval = evidence.interval(estimate.seconds);
  interval ? put(microseconds(interval->low)) : put(Cell());
  interval ? put(microseconds(interval->high)) : put(Cell());
}

/// Does not store its Prediction, which is large and cheap to compute again.
class KernelStudy final : public Study {
 public:
  /// `sizes` are those of a user's kernel. They follow the operation's own parameters.
  KernelStudy(Case item, std::span<const FieldInfo> sizes)
      : operation_(operation_of(item)), item_(std::move(item)), sizes_(sizes) {}

  void set(std::size_t parameter, const Value& value) override {
    const auto& own = operation_.parameters.fields();
    if (parameter < own.size()) return own[parameter].set(item_, value);
    set_size(std::get<UserKernel>(item_.problem), sizes_[parameter - own.size()], value);
  }
  [[nodiscard]] Value get(std::size_t parameter) const override {
    const auto& own = operation_.parameters.fields();
    if (parameter >= own.size())
      return get_size(std::get<UserKernel>(item_.problem), sizes_[parameter - own.size()]);
    return !sizes_.empty() && own[parameter].name == "sizes" ? Value(std::string())
                                                             : own[parameter].get(item_);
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
  /// Refreshes every size's cell. A default may depend on the GPU and on other sizes, so the cells
  /// from a sweep's previous point may be stale.
  void show_sizes(StudyRow& row) const {
    const std::size_t first = operation_.parameters.fields().size();
    for (std::size_t i = 0; i < sizes_.size(); ++i)
      row.show_input(first + i, sizes_[i], get(first + i));
    const std::vector<Value> used =
        used_sizes(std::get<UserKernel>(item_.problem), sizes_, platform());
    for (std::size_t i = 0; i < sizes_.size(); ++i) row.show_input(first + i, sizes_[i], used[i]);
  }

  Verdict solve(StudyRow& row) override {
    if (!sizes_.empty()) show_sizes(row);
    const Prediction prediction = predict(item_, platform());
    const auto& [lowered, estimate] = prediction;
    evidence_ = evidence_for(item_, lowered, platform());
    memory_bytes_ = lowered.memory_bytes;
    row.show_used(kImplParameter, lowered.impl);
    put_own_summary(prediction, evidence_, [&](const auto& cell) { row.put(cell); });
    put_chosen(lowered, row);
    const double steps_per_second = 1 / (estimate.seconds * kUtilisationStep);
    row.put_each(kEvery<Resource>, [&](Resource resource) {
      const double steps = prediction.estimate.busy[resource] * steps_per_second;
      return percent(real(rounded(steps)) * kUtilisationStep);
    });
    return {estimate.seconds, joules_of(prediction), estimate.attributed, evidence_.applies};
  }

  void put_chosen(const Lowered& lowered, StudyRow& row) const {
    if (std::holds_alternative<Gemm>(item_.problem)) {  // a fast path for the largest sweeps
      const auto& mapping = std::get<GemmMapping>(lowered.mapping);
      row.put_each(mapping.fields(), std::identity());
      return row.put(Cell(mapping.stream_k));
    }
    for (const ChosenColumn& chosen : operation_.chosen)
      row.put(*chosen.field, chosen.get(lowered));
  }

  const Operation& operation_;
  Case item_;
  std::span<const FieldInfo> sizes_;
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
  constexpr std::size_t kValidated = 7;  // its place in summary_columns()
  cells[0] = microseconds(prediction.estimate.seconds);
  cells[1] = name(prediction.estimate.limiter());
  cells[kValidated] = evidence.applies;
  std::size_t next = 2;
  put_own_summary(prediction, evidence, [&](const auto& cell) {
    if (next == kValidated) ++next;
    cells[next++] = cell;
  });
}

StudyInfo kernel_study(const Operation& operation) { return kernel_study(operation, {}); }

StudyInfo kernel_study(const Operation& operation, std::span<const FieldInfo> sizes) {
  StudyInfo info{
      .name = std::string(operation.name),
      .summary = std::string(operation.summary),
      .examples = {fmt::format("{} {}", operation.name, operation.example)},
      .results = summary_columns(),
      .headline = {"impl", "time_us", "limiter", "runner_up", "tflops", "clock_mhz", "validated",
                   "used_tile_m", "used_tile_n", "used_split_k"},
      .make = [&operation, sizes] { return std::make_unique<KernelStudy>(operation.blank, sizes); },
      .is_kernel = true};
  for (const FieldInfo& field : operation.parameters.fields()) info.parameters.push_back(&field);
  for (const FieldInfo& size : sizes) info.parameters.push_back(&size);
  for (const ChosenColumn& chosen : operation.chosen) info.results.push_back(chosen.name);
  for (const ResourceInfo& resource : kResources)
    info.results.push_back(std::string(resource.name) + "_pct");
  return info;
}

Question kernel_question(const BoundCase& bound) {
  const StudyInfo& usual = studies()[bound.item.problem.index()];
  const StudyInfo& info = with_kernel_sizes(usual, bound.item);
  const std::size_t size_count = info.parameters.size() - usual.parameters.size();
  const std::span sizes(size_count == 0 ? nullptr : info.parameters[usual.parameters.size()],
                        size_count);
  return {&info, std::make_shared<KernelStudy>(bound.item, sizes), bound.platform};
}

}  // namespace warpline
