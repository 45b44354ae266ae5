// `ncu --csv`: the raw page has a row for each launch, and the details page one for each metric.

#include <fmt/core.h>

#include "validation/counters.hpp"
#include "validation/import/line_parser.hpp"

namespace warpline {
namespace {

constexpr std::size_t kLongestRow = 1 << 20;
constexpr std::string_view kNoKernels = "No kernels were profiled";

constexpr std::string_view kDuration = "gpu__time_duration.sum";
constexpr std::string_view kClock = "sm__cycles_elapsed.avg.per_second";
constexpr std::string_view kDevice = "device__attribute_display_name";

/// The usual name of a metric that is read; empty for any other.
std::string_view wanted_metric(std::string_view name) {
  static const std::vector<Names> spellings{
      {kDuration, "duration", "gpu__time_duration.avg"},
      {kClock, "sm_frequency", "gpc__cycles_elapsed.avg.per_second"},
      {"sm__inst_executed.sum", "executed_instructions", "smsp__inst_executed.sum"}};
  for (const Names& names : spellings) {
    if (contains(names, name)) return names.front();
  }
  const auto found = std::ranges::find(counter_metrics(), name);
  return found == counter_metrics().end() ? std::string_view() : *found;
}

/// The factor to seconds, hertz or bytes. Nsight Compute's prefixes are decimal.
double scale_of(std::string_view metric, const std::string& unit) {
  if (const auto seconds = seconds_in(unit)) return *seconds;
  if (const auto seconds = seconds_in(unit.starts_with("cycle/") ? unit.substr(6) : ""))
    return 1 / *seconds;
  if (metric != kDuration) {
    if (contains(Names{"", "%", "inst", "byte", "hz"}, unit)) return 1;
    for (const auto& [prefix, scale] :
         {std::pair('k', 1e3), {'m', kMega}, {'g', kGiga}, {'t', kTera}}) {
      if (unit.front() == prefix && contains(Names{"inst", "byte", "hz"}, unit.substr(1)))
        return scale;
    }
  }
  throw InputError(fmt::format("{} has the unit '{:.40}', which is not known", metric, unit));
}

class NsightCompute final : public LineParser {
 public:
  void take(std::string_view line) override {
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
    for (Launch& launch : launches_) recording_.groups.push_back(with_metrics(std::move(launch)));
    if (!error_.empty()) recording_.warnings.push_back("the run failed: " + error_);
    if (const auto untimed =
            std::ranges::count_if(recording_.groups, [](auto& group) { return !group.seconds; })) {
      recording_.warnings.push_back(
          fmt::format("measured_us is empty in {}, with no duration; collect the metric {}",
                      counted(untimed, "row"), kDuration));
    }
    return std::move(recording_);
  }

 private:
  struct Launch {
    KernelGroup group;
    MetricValues metrics;
  };

  bool take_header(std::string_view line) {
    constexpr std::size_t kHeaderReach = 400;  // of the first few titles
    const std::string start = canonical_name(line.substr(0, kHeaderReach));
    if (start.find("kernel_name") == std::string::npos) return false;
    Table header = header_in(line);
    if (!header.find("kernel_name") || !header.find("process_id")) return false;
    header_ = std::move(header);
    metrics_.clear();
    for (const std::string& column : header_.columns) metrics_.push_back(wanted_metric(column));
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
      return;  // the program's text
    // With --print-summary, a kernel's launches are merged and have no ID.
    std::string key;
    for (const char* column : {"id", "process_id", "host_name", "device", "device_id", "grid_size",
                               "block_size", "kernel_name"})
      key.append(cell(column)) += '\n';
    const auto [known, is_new] = by_key_.try_emplace(key, launches_.size());
    if (is_new) {
      const std::string_view times = cell("invocations");
      const double launches = times.empty() ? 1 : number_in(header_, "Invocations", times, true);
      launches_.push_back({{.name = std::string(cell("kernel_name")),
                            .facts = {{"grid", grid_of(cell("grid_size"))}},
                            .launches = std::max<Count>(1, rounded(launches))}});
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
    // The tool prints two or six decimals, so three digits after a comma are a group.
    launch.metrics[metric] =
        number_in(header_, metric, value, header_.separator == ',' || unit.starts_with('n')) *
        scale_of(metric, unit);
  }

  /// "(9, 32, 1)" gives "9x32x1".
  static std::string grid_of(std::string_view cell) {
    std::string grid(cell);
    std::erase_if(grid, [](char c) { return c == '(' || c == ')' || c == ' '; });
    std::ranges::replace(grid, ',', 'x');
    return grid;
  }

  /// The profiler holds the clock far under its boost, so a case is predicted at that clock.
  static KernelGroup with_metrics(Launch launch) {
    KernelGroup& group = launch.group;
    if (launch.metrics.contains(kDuration))
      group.seconds = launch.metrics[kDuration] * real(group.launches);
    if (launch.metrics[kClock] >= kMega)
      group.facts.push_back({"locked_mhz", fmt::format("{:.0f}", launch.metrics[kClock] / kMega)});
    std::ranges::move(counter_cells(launch.metrics), std::back_inserter(group.facts));
    return std::move(group);
  }

  Table header_;
  Names metrics_;                   ///< one per column
  std::vector<std::string> units_;  ///< one per column
  std::string open_row_;
  std::string error_;                          ///< the first
  std::string warning_;                        ///< the last, or the one that no kernel ran
  std::map<std::string, std::size_t> by_key_;  ///< since the last header
  std::vector<Launch> launches_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<LineParser> nsight_compute_parser() { return std::make_unique<NsightCompute>(); }

}  // namespace warpline
