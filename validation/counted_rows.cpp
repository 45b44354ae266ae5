#include "validation/counted_rows.hpp"

#include <set>

#include <fmt/core.h>

#include "studies/wording.hpp"
#include "validation/import/recording.hpp"
#include "workloads/kernels/counted/anchor.hpp"

namespace warpline {
namespace {

CountedKernel launch_in(const CaseReader& reader, const Table& table, const TableRow& row) {
  return at_row(table, row,
                [&] { return std::get<CountedKernel>(reader.read_case(table, row).problem); });
}

std::string assumed_gpu(const CountedKernel& launch, std::string_view device) {
  if (launch.profiled_on.empty()) {
    return "it tells nothing of its GPU, which is taken to be that of --hw; to move it to another, "
           "name its own with --profiled-on";
  }
  std::string gpu = launch.profiled_on;
  if (launch.profiled_sms > 0) gpu += " with " + counted(launch.profiled_sms, "SM");
  if (launch.profiled_dram_bandwidth > 0) {
    gpu += (launch.profiled_sms > 0 ? " and " : " with ") +
           format_quantity(launch.profiled_dram_bandwidth, Dimension::byte_rate, 4);
  }
  if (device.empty())
    return fmt::format(
        "it does not name its GPU, which is taken to be {}; --profiled-on names "
        "another",
        gpu);
  return fmt::format("{} stands in for '{}'; --profiled-on takes a file that describes it", gpu,
                     device);
}

/// Sums the counted rows of a profile.
class CounterSummary {
 public:
  void add(const BoundCase& bound, double launches) {
    const auto& launch = std::get<CountedKernel>(bound.item.problem);
    const double seconds = predict(bound).estimate.seconds;
    const auto range = range_of_times(bound.item, *bound.platform, seconds);
    for (const Resource resource : uncounted_resources(launch)) missing_.insert(resource);
    if (!range) {
      ++untimed_;
      return;
    }
    predicted_ += launches * seconds;
    range_.fastest += launches * range->fastest;
    range_.slowest += launches * range->slowest;
    if (AnchoredLaunch(launch, *bound.platform).is_doubtful()) ++doubtful_;
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> texts;
    if (!missing_.empty()) texts.push_back(missing_counters());
    if (untimed_ > 0) {
      texts.push_back(fmt::format(
          "with no duration to anchor {}, time_us covers only the work that was counted, and the "
          "real time may be far longer",
          counted(untimed_, "row")));
    }
    if (doubtful_ > 0) {
      texts.push_back(fmt::format(
          "in {}, the counters hold more work than the GPU can do in the measured time; check "
          "profiled_on",
          counted(doubtful_, "row")));
    }
    return texts;
  }

 private:
  [[nodiscard]] std::string missing_counters() const {
    std::string text =
        fmt::format("counters are missing for {} (ncu --set full --page raw has them)",
                    join(resource_names(std::vector(missing_.begin(), missing_.end()))));
    if (predicted_ == 0) return text;
    text += ", and the time that the rest do not explain is taken as latency";
    if (!range_.is_wide()) return text;
    return fmt::format("{}. That gives {}, but it may be from {} to {}", text,
                       shown_time(predicted_), shown_time(range_.fastest),
                       shown_time(range_.slowest));
  }

  std::set<Resource> missing_;
  double predicted_ = 0;
  TimeRange range_;
  Count untimed_ = 0;
  Count doubtful_ = 0;
};

}  // namespace

bool is_counted_row(const Table& table, const TableRow& row) {
  return canonical_name(cell_of(table, row, "op")) == "counters";
}

void unmatch_counted_rows(Table& profile) {
  if (!is_recording(profile)) return;
  for (TableRow& row : profile.rows) {
    if (is_counted_row(profile, row)) set_cell(profile, row, {"op", ""});
  }
}

void set_profiled_gpu(Table& profile, TableRow& row, const std::string& gpu) {
  set_cell(profile, row, {"profiled_on", gpu});
  for (const char* correction : {"profiled_sms", "profiled_peak_dram_bytes_per_s"}) {
    if (profile.find(correction)) set_cell(profile, row, {correction, ""});
  }
}

void default_to_profiled_gpu(const Table& profile, Overrides& overrides) {
  if (!overrides.hw.empty()) return;
  const CaseReader reader(overrides);
  std::set<std::tuple<std::string, Count, double>> gpus;
  for (const TableRow& row : profile.rows) {
    if (is_unmatched(profile, row)) continue;
    if (!cell_of(profile, row, "hw").empty()) return;
    if (!is_counted_row(profile, row)) {
      if (!cell_of(profile, row, "device").empty()) return;  // a stand-in is too rough for shapes
      continue;
    }
    const CountedKernel launch = launch_in(reader, profile, row);
    gpus.emplace(launch.profiled_on, launch.profiled_sms, launch.profiled_dram_bandwidth);
  }
  if (gpus.size() != 1) return;
  const auto& [name, sms, bandwidth] = *gpus.begin();
  overrides.hw = name;
  std::vector<Assignment>& settings = overrides.settings;
  if (sms > 0) settings.insert(settings.begin(), {"sm.count", std::to_string(sms)});
  if (bandwidth > 0)
    settings.insert(settings.begin(),
                    {"dram.bandwidth", format_quantity(bandwidth, Dimension::byte_rate)});
}

std::vector<std::string> counter_warnings(const Table& profile, const Overrides& overrides) {
  const bool is_told = std::ranges::find(overrides.parameters, "profiled_on", &Assignment::name) !=
                       overrides.parameters.end();
  CaseReader reader(overrides);
  CounterSummary summary;
  std::vector<std::string> warnings;
  for (const TableRow& row : profile.rows) {
    if (!is_counted_row(profile, row)) continue;
    const BoundCase bound = reader.read(profile, row);
    const auto& launch = std::get<CountedKernel>(bound.item.problem);
    if (!is_told && (launch.profiled_on.empty() || cell_of(profile, row, "hw").empty())) {
      std::string text = assumed_gpu(launch, cell_of(profile, row, "device"));
      if (!contains(warnings, text)) warnings.push_back(std::move(text));
    }
    try {
      summary.add(bound, real(count_in(profile, row, "launches")));
    } catch (const InputError&) {  // the error is reported when the row is predicted
    }
  }
  std::ranges::move(summary.warnings(), std::back_inserter(warnings));
  for (std::string& warning : warnings) warning.insert(0, profile.source + ": ");
  return warnings;
}

}  // namespace warpline
