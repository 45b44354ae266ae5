// `ncu --csv`: the raw page has a row for each launch, and the details page one for each metric.

#include <fmt/core.h>

#include "validation/import/line_parser.hpp"
#include "validation/import/nsight_cases.hpp"

namespace warpline {
namespace {

constexpr std::size_t kLongestRow = 1 << 20;
constexpr std::string_view kNoKernels = "No kernels were profiled";

constexpr std::string_view kDevice = "device__attribute_display_name";

/// The factor to seconds, hertz, bytes or a plain count. Nsight Compute's prefixes are decimal.
std::optional<double> scale_of(std::string_view unit) {
  static const Names plain{"",       "%",      "inst",     "byte",  "hz", "cycle",
                           "sector", "thread", "register", "block", "sm"};
  if (const auto seconds = seconds_in(unit)) return seconds;
  const Names parts = split(unit, '/');
  const double per = parts.size() > 1 ? seconds_in(parts[1]).value_or(1) : 1;
  if (contains(plain, parts[0])) return 1 / per;
  for (const auto& [prefix, scale] :
       {std::pair('k', 1e3), {'m', kMega}, {'g', kGiga}, {'t', kTera}}) {
    if (parts[0].size() > 1 && parts[0].front() == prefix && contains(plain, parts[0].substr(1)))
      return scale / per;
  }
  return std::nullopt;
}

/// A bad value for an essential metric is an error. For any other metric, it counts as not
/// collected.
bool is_essential(std::string_view metric) {
  return metric == kDurationMetric || metric == kClockMetric || contains(counter_metrics(), metric);
}

/// "(9, 32, 1)" gives "9x32x1".
std::string sides_in(std::string_view cell) {
  std::string sides(cell);
  std::erase_if(sides, [](char c) { return c == '(' || c == ')' || c == ' '; });
  std::ranges::replace(sides, ',', 'x');
  return sides;
}

/// "9x32x1" gives 288.
std::optional<double> product_of(std::string_view sides) {
  double product = 1;
  for (const std::string_view side : split(sides, 'x')) product *= parse_number(side).value_or(0);
  return product >= 1 ? std::optional(product) : std::nullopt;
}

class NsightCompute final : public LineParser {
 public:
  void take(std::string_view line) override {
    line = without_colours(line, uncoloured_);
    if (line.starts_with("==PROF==") || line.starts_with("==WARNING==") ||
        line.starts_with("==ERROR==")) {
      raise_claim(Claim::messages);
      if (line.starts_with("==ERROR==") && error_.empty()) error_ = line;
      if (line.starts_with("==WARNING==") && warning_.find(kNoKernels) == std::string::npos)
        warning_ = line;
      return;
    }
    if (open_row_.empty() && take_header(line)) return;
    if (claim() != Claim::table) return;
    open_row_ += line;
    const auto cells = split_row(open_row_, header_.separator);
    if (!cells && open_row_.size() < kLongestRow) return;  // a rule's prose may have several lines
    if (!cells) throw InputError("a quote is never closed");
    open_row_.clear();
    take_row(*cells);
  }

  Recording finish() override {
    if (!open_row_.empty()) throw InputError("the file is truncated within its last row");
    if (launches_.empty()) {
      const bool warning_matters = error_.empty() || warning_.find(kNoKernels) != std::string::npos;
      const std::string complaint = error_ + ' ' + (warning_matters ? warning_ : "");
      throw InputError(fmt::format(
          "this Nsight Compute run has no table of kernels{}{}",
          trim(complaint).empty() ? "; it must be exported with --csv" : ", as it failed: ",
          trim(complaint)));
    }
    add_groups();
    if (!error_.empty()) recording_.warnings.push_back("the run failed: " + error_);
    if (const auto untimed =
            std::ranges::count_if(recording_.groups, [](auto& group) { return !group.seconds; })) {
      recording_.warnings.push_back(
          fmt::format("measured_us is empty in {}, with no duration; collect the metric {}",
                      counted(untimed, "row"), kDurationMetric));
    }
    return std::move(recording_);
  }

 private:
  struct Launch {
    KernelGroup group;
    MetricValues metrics;
    Count capability = 0;  ///< 90 for 9.0
  };

  bool take_header(std::string_view line) {
    constexpr std::size_t kHeaderReach = 400;  // of the first few titles
    const std::string start = canonical_name(line.substr(0, kHeaderReach));
    if (start.find("kernel_name") == std::string::npos) return false;
    Table header = header_in(line);
    if (!header.find("kernel_name") || !header.find("process_id")) return false;
    header_ = std::move(header);
    metrics_.clear();
    for (const std::string& column : header_.columns) {
      const bool has_sides = column == "grid_size" || column == "block_size";
      metrics_.push_back(has_sides ? "" : wanted_metric(column));
    }
    units_.assign(metrics_.size(), "");
    by_key_.clear();
    raise_claim(Claim::table);
    return true;
  }

  void take_row(const std::vector<std::string>& cells) {
    const auto cell = [&](std::string_view column) {
      const auto index = header_.find(column);
      return index && *index < cells.size() ? std::string_view(cells[*index]) : std::string_view();
    };
    const bool details = header_.find("metric_name").has_value();
    if (cell("kernel_name").empty()) {
      const bool has_text = std::ranges::any_of(cells, [](auto& text) { return !text.empty(); });
      if (has_text && cells.front().empty() && by_key_.empty())
        std::copy_n(cells.begin(), std::min(cells.size(), units_.size()), units_.begin());
      return;
    }
    if (!parse_number(header_.plain_number(cell("process_id"), true)))
      return;  // output of the profiled program
    // With --print-summary, a kernel's launches are merged and have no ID.
    std::string key;
    for (const char* column : {"id", "process_id", "host_name", "device", "device_id", "grid_size",
                               "block_size", "kernel_name"})
      key.append(cell(column)) += '\n';
    const auto [known, is_new] = by_key_.try_emplace(key, launches_.size());
    if (is_new) {
      const std::string_view times = cell("invocations");
      const double launches = times.empty() ? 1 : number_in(header_, "Invocations", times, true);
      const std::string grid = sides_in(cell("grid_size"));
      Launch& added =
          launches_.emplace_back(Launch{{.name = std::string(cell("kernel_name")),
                                         .facts = {{"grid", grid}},
                                         .launches = std::max<Count>(1, rounded(launches))}});
      if (const auto ctas = product_of(grid)) added.metrics["grid_size"] = *ctas;
      if (const auto threads = product_of(sides_in(cell("block_size"))))
        added.metrics["block_size"] = *threads;
      added.capability = capability_in(cell("cc"));
      check_group_count(launches_.size());
    }
    Launch& launch = launches_[known->second];
    if (details) {
      const std::string name = canonical_name(cell("metric_name"));
      const std::string_view value = cell(header_.find("average") ? "average" : "metric_value");
      if (name == kDevice) launch.group.device = value;
      return note(launch, wanted_metric(name), cell("metric_unit"), value);
    }
    launch.group.device = cell(kDevice);
    for (std::size_t i = 0; i < std::min(cells.size(), metrics_.size()); ++i)
      note(launch, metrics_[i], units_[i], cells[i]);
  }

  void note(Launch& launch, std::string_view metric, std::string_view unit_text,
            std::string_view value) const {
    if (metric.empty() || contains(Names{"", "n/a", "nan", "no data"}, lowercase(value))) return;
    const std::string unit = column_name(unit_text);
    // The details page gives this label to a percentage and to DRAM's bytes a second.
    if (metric == "memory_throughput" && unit.find("byte") != std::string::npos)
      metric = kDramRateMetric;
    try {
      // ncu prints two or six decimals, so a comma before three digits is a thousands separator.
      const double number = number_in(
          header_, metric, value,
          header_.separator == ',' || unit.starts_with('n') || unit == "sector" || unit == "inst");
      const auto scale = metric == kDurationMetric ? seconds_in(unit) : scale_of(unit);
      if (!scale)
        throw InputError(fmt::format("{} has the unit '{:.40}', which is not known", metric, unit));
      launch.metrics[metric] = number * *scale;
    } catch (const InputError&) {
      if (is_essential(metric)) throw;
    }
  }

  /// A spreadsheet may have turned "9.0" into "9", or "8.6" into "8,6".
  static Count capability_in(std::string_view cell) {
    std::string text(cell);
    std::ranges::replace(text, ',', '.');
    return rounded(10 * std::clamp(parse_number(text).value_or(0), 0.0, 100.0));
  }

  static GpuDescription gpu_of(const Launch& launch) {
    GpuDescription gpu = LaunchMetrics(launch.metrics).gpu();
    gpu.capability = or_else(launch.capability, gpu.capability);
    return gpu;
  }

  void add_groups() {
    using Device = std::tuple<std::string, Count, Count>;  // its name, capability and SMs
    std::map<Device, std::vector<GpuDescription>> described;
    for (const Launch& launch : launches_) {
      const GpuDescription gpu = gpu_of(launch);
      described[{launch.group.device, gpu.capability, gpu.sms}].push_back(gpu);
    }
    std::map<Device, ProfiledGpu> gpus;
    for (auto& [device, launches] : described)
      gpus.try_emplace(device, std::get<std::string>(device), std::move(launches));
    for (Launch& launch : launches_) {
      const GpuDescription gpu = gpu_of(launch);
      const ProfiledGpu& profiled = gpus.at({launch.group.device, gpu.capability, gpu.sms});
      recording_.groups.push_back(with_metrics(std::move(launch), profiled));
    }
  }

  /// The profiler holds the clock far under its boost, so a case is predicted at that clock.
  static KernelGroup with_metrics(Launch launch, const ProfiledGpu& gpu) {
    KernelGroup& group = launch.group;
    const auto add = [&](Facts facts) {
      std::ranges::move(facts, std::back_inserter(group.facts));
    };
    if (launch.metrics.contains(kDurationMetric))
      group.seconds = launch.metrics[kDurationMetric] * real(group.launches);
    const CountedKernel counted = LaunchMetrics(launch.metrics).launch();
    if (counted.profiled_mhz > 0)
      add({{"locked_mhz", fmt::format("{:.0f}", counted.profiled_mhz)}});
    add(counter_cells(launch.metrics));
    add(counted_facts(counted, group.name, gpu));
    return std::move(group);
  }

  Table header_;
  Names metrics_;                   ///< one per column
  std::vector<std::string> units_;  ///< one per column
  std::string open_row_;
  std::string uncoloured_;
  std::string error_;                          ///< the first
  std::string warning_;                        ///< the last, unless one says that no kernel ran
  std::map<std::string, std::size_t> by_key_;  ///< since the last header
  std::vector<Launch> launches_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<LineParser> nsight_compute_parser() { return std::make_unique<NsightCompute>(); }

}  // namespace warpline
