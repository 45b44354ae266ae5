#include "validation/import/nsight_metrics.hpp"

#include <unordered_map>

namespace warpline {
namespace {

constexpr double kSectorBytes = 32;
constexpr double kSchedulers = 4;  // of an SM

/// Each list is one quantity, which is kept under its first name. Labels are in canonical form.
const std::vector<Names>& metric_spellings() {
  static const std::vector<Names> spellings{
      {kDurationMetric, "duration", "gpu__time_duration.avg"},
      {kClockMetric, "sm_frequency", "gpc__cycles_elapsed.avg.per_second"},
      {"sm__inst_executed.sum", "executed_instructions", "smsp__inst_executed.sum"},
      {"smsp__inst_executed.avg", "avg._executed_instructions_per_scheduler"},
      {"elapsed_cycles", "sm__cycles_elapsed.avg", "sm__cycles_elapsed.max",
       "gpc__cycles_elapsed.max"},
      {"sm_active_cycles", "sm__cycles_active.avg"},
      {"executed_ipc_active", "sm__inst_executed.avg.per_cycle_active"},
      {"executed_ipc_elapsed", "sm__inst_executed.avg.per_cycle_elapsed"},
      {"compute_(sm)_throughput", "sm_[%]", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"memory_throughput", "memory_[%]",
       "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"},
      {kDramRateMetric},
      {"dram__bytes.sum"},
      {"dram__bytes_read.sum.per_second"},
      {"dram__bytes_write.sum.per_second"},
      {"dram__sectors_read.sum"},
      {"dram__sectors_write.sum"},
      {"lts__t_sectors.sum"},
      {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
      {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
      {"l2_hit_rate", "lts__t_sector_hit_rate.pct"},
      {"smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct"},
      {"stall_long_scoreboard",
       "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio"},
      {"warp_cycles_per_issued_instruction", "smsp__average_warp_latency_per_inst_issued.ratio"},
      {"grid_size", "launch__grid_size"},
      {"block_size", "launch__block_size"},
      {"cluster_size", "launch__cluster_size"},
      {"registers_per_thread", "launch__registers_per_thread"},
      {"static_shared_memory_per_block", "launch__shared_mem_per_block_static"},
      {"dynamic_shared_memory_per_block", "launch__shared_mem_per_block_dynamic"},
      {"#_sms", "launch__sm_count", "device__attribute_multiprocessor_count"},
      {"device__attribute_compute_capability_major"},
      {"device__attribute_compute_capability_minor"},
      {"device__attribute_memory_clock_rate"},
      {"device__attribute_global_memory_bus_width"}};
  return spellings;
}

/// The FLOP on the tensor cores, by the types of their inputs and sums.
const Names& tensor_flop_metrics() {
  static const Names metrics{
      "sm__ops_path_tensor_src_bf16_dst_fp32.sum", "sm__ops_path_tensor_src_fp16_dst_fp32.sum",
      "sm__ops_path_tensor_src_fp16_dst_fp16.sum", "sm__ops_path_tensor_src_tf32_dst_fp32.sum",
      "sm__ops_path_tensor_src_fp8.sum",           "sm__ops_path_tensor_src_int8.sum"};
  return metrics;
}

/// A resource's utilisation metric in two forms: over the whole launch, and over active SM cycles.
struct BusyMetric {
  Resource resource;
  std::string elapsed;
  std::string active;
};

/// For each resource, the best metric comes first.
std::vector<BusyMetric> list_busy_metrics() {
  using enum Resource;
  std::vector<BusyMetric> metrics;
  const auto add = [&](Resource resource, const Names& counters) {
    for (const std::string_view counter : counters) {
      const std::string start = std::string(counter) + ".avg.pct_of_peak_sustained_";
      metrics.push_back({resource, start + "elapsed", start + "active"});
    }
  };
  add(tensor,
      {"sm__pipe_tensor_cycles_active", "sm__pipe_tensor_cycles_active_realtime",
       "sm__pipe_tensor_op_hmma_cycles_active", "sm__pipe_tensor_subpipe_hmma_cycles_active",
       "sm__inst_executed_pipe_tensor", "sm__inst_executed_pipe_tensor_op_hmma"});
  add(issue, {"sm__issue_active", "smsp__issue_active", "sm__inst_issued", "sm__inst_executed"});
  add(fma, {"sm__pipe_fma_cycles_active", "sm__inst_executed_pipe_fma"});
  add(alu, {"sm__pipe_alu_cycles_active", "sm__inst_executed_pipe_alu"});
  add(sfu, {"sm__inst_executed_pipe_xu"});
  add(dram, {"gpu__dram_throughput", "dram__throughput", "dram__cycles_active"});
  add(l2, {"lts__throughput"});
  add(smem, {"l1tex__throughput"});
  metrics.insert(metrics.end(), {{tensor, "sm:_pipe_tensor_cycles_active", "tensor_(all)"},
                                 {issue, "sm:_issue_active", "issue_slots_busy"},
                                 {fma, "sm:_pipe_fma_cycles_active"},
                                 {alu, "sm:_pipe_alu_cycles_active"},
                                 {sfu, "sm:_inst_executed_pipe_xu"},
                                 {dram, "dram_throughput"},
                                 {dram, "sol_dram"},
                                 {l2, "l2_cache_throughput"},
                                 {l2, "sol_l2_cache"},
                                 {smem, "", "l1/tex_cache_throughput"},
                                 {smem, "", "sol_l1/tex_cache"}});
  return metrics;
}

const std::vector<BusyMetric>& busy_metrics() {
  static const std::vector<BusyMetric> metrics = list_busy_metrics();
  return metrics;
}

/// A ratio of counters from different passes may come out a little over its peak.
std::optional<double> at_most_all(std::optional<double> percent) {
  return percent ? std::optional(std::min(*percent, kPercent)) : std::nullopt;
}

}  // namespace

std::string_view wanted_metric(std::string_view name) {
  static const auto kept_as = [] {
    std::unordered_map<std::string_view, std::string_view> names;
    for (const Names& spellings : metric_spellings()) {
      for (const std::string_view spelling : spellings) names.emplace(spelling, spellings.front());
    }
    for (const Names* list : {&counter_metrics(), &tensor_flop_metrics()}) {
      for (const std::string_view metric : *list) names.emplace(metric, metric);
    }
    for (const BusyMetric& metric : busy_metrics()) {
      names.emplace(metric.elapsed, metric.elapsed);
      names.emplace(metric.active, metric.active);
    }
    return names;
  }();
  const auto found = kept_as.find(name);
  return found == kept_as.end() ? std::string_view() : found->second;
}

std::optional<double> LaunchMetrics::value(std::string_view metric) const {
  const auto found = values_.find(metric);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

Count LaunchMetrics::whole(std::string_view metric) const {
  return rounded(std::min(value(metric).value_or(0), kTera));
}

LaunchMetrics::ActiveShare LaunchMetrics::active_share() const {
  constexpr double kSurelyBusiest = 90;  // percent
  for (const auto& [part, all] : {std::pair("sm_active_cycles", "elapsed_cycles"),
                                  {"executed_ipc_elapsed", "executed_ipc_active"}}) {
    if (value(part) > 0.0 && value(all) > 0.0)
      return {std::min(*value(part) / *value(all), 1.0), true};
  }
  double busiest = 0;
  for (const auto& [resource, elapsed, active] : busy_metrics()) {
    if (info(resource).scope != Scope::sm) continue;
    if (value(elapsed) >= 1.0 && value(active) >= 1.0)
      return {std::min(*value(elapsed) / *value(active), 1.0), true};
    if (resource != Resource::smem) busiest = std::max(busiest, value(active).value_or(0));
  }
  // The SM's throughput is its busiest pipe's, over the whole launch.
  const double throughput = value("compute_(sm)_throughput").value_or(0);
  if (busiest == 0 || throughput == 0) return {};
  return {std::min(throughput / busiest, 1.0), busiest >= kSurelyBusiest};
}

std::optional<double> LaunchMetrics::percent(Resource resource, double active) const {
  if (resource == Resource::issue && value("executed_ipc_elapsed"))
    return at_most_all(kPercent * *value("executed_ipc_elapsed") / kSchedulers);
  for (const BusyMetric& metric : busy_metrics()) {
    if (metric.resource != resource) continue;
    if (value(metric.elapsed)) return at_most_all(value(metric.elapsed));
    if (value(metric.active)) return at_most_all(*value(metric.active) * active);
  }
  return std::nullopt;
}

/// The bytes read are enough if writes were not collected, since most kernels mainly read.
std::optional<double> LaunchMetrics::dram_bytes() const {
  struct Form {
    std::string_view first;
    std::string_view second;
    double scale;
  };
  const double seconds = value(kDurationMetric).value_or(0);
  for (const auto& [first, second, scale] :
       {Form{"dram__bytes.sum", "", 1},
        {"dram__bytes_read.sum", "dram__bytes_write.sum", 1},
        {"dram__sectors_read.sum", "dram__sectors_write.sum", kSectorBytes},
        {kDramRateMetric, "", seconds},
        {"dram__bytes_read.sum.per_second", "dram__bytes_write.sum.per_second", seconds}}) {
    if (value(first) && scale > 0) return (*value(first) + value(second).value_or(0)) * scale;
  }
  return std::nullopt;
}

std::map<Resource, double> LaunchMetrics::counts() const {
  using enum Resource;
  std::map<Resource, double> work;
  const auto take = [&](Resource resource, std::optional<double> count, double scale = 1) {
    if (count) work.emplace(resource, *count * scale);
  };
  take(issue, value("sm__inst_executed.sum"));
  take(fma, value("sm__inst_executed_pipe_fma.sum"));
  take(alu, value("sm__inst_executed_pipe_alu.sum"));
  take(sfu, value("sm__inst_executed_pipe_xu.sum"));
  take(dram, dram_bytes());
  take(l2, value("lts__t_bytes.sum"));
  take(l2, value("lts__t_sectors.sum"), kSectorBytes);
  const bool is_timed = value(kDurationMetric) > 0.0;
  // The pipe's own percentage needs no type, and includes what padding and mma.sync cost.
  if (!is_timed || !percent(tensor, 1)) {
    for (const std::string_view metric : tensor_flop_metrics()) {
      if (value(metric) > 0.0) work[tensor] += *value(metric);
    }
  }
  // L1 may have served some of these loads, so they stand in for L2 traffic only in an untimed
  // launch.
  const auto loads = value("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum");
  const auto stores = value("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum");
  if (!is_timed && (loads || stores))
    take(l2, loads.value_or(0) + stores.value_or(0), kSectorBytes);
  return work;
}

/// A "long scoreboard" stall is a wait for a load from outside the SM.
std::optional<double> LaunchMetrics::memory_stall_percent() const {
  const auto waiting = value("stall_long_scoreboard");
  const auto all = value("warp_cycles_per_issued_instruction");
  if (waiting && all > 1.0) return at_most_all(kPercent * *waiting / (*all - 1));
  return at_most_all(value("smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct"));
}

/// With no metric for it, the clock is the launch's cycles over its time.
double LaunchMetrics::clock_hz(const ActiveShare& active) const {
  constexpr double kLeastTelling = 5;  // percent, of which two decimals are printed
  if (value(kClockMetric) >= kMega) return *value(kClockMetric);
  const double seconds = value(kDurationMetric).value_or(0);
  if (seconds == 0) return 0;
  if (value("elapsed_cycles")) return *value("elapsed_cycles") / seconds;
  const double schedulers = kSchedulers * real(whole("#_sms"));
  const double instructions = schedulers > 0 && value("sm__inst_executed.sum")
                                  ? *value("sm__inst_executed.sum") / schedulers
                                  : value("smsp__inst_executed.avg").value_or(0);
  const double issuing = percent(Resource::issue, active.is_known ? active.share : 0).value_or(0);
  return issuing < kLeastTelling ? 0 : instructions * kPercent / issuing / seconds;
}

CountedKernel LaunchMetrics::launch() const {
  const ActiveShare active = active_share();
  const double clock_mhz = clock_hz(active) / kMega;
  CountedKernel launch{.profiled_us = value(kDurationMetric).value_or(0) / kMicro,
                       .profiled_mhz = clock_mhz < kMega ? real(rounded(clock_mhz)) : 0,
                       .ctas = whole("grid_size"),
                       .threads = whole("block_size"),
                       .registers = whole("registers_per_thread"),
                       .smem_bytes = whole("static_shared_memory_per_block") +
                                     whole("dynamic_shared_memory_per_block"),
                       .cluster = whole("cluster_size"),
                       .counts = counts(),
                       .sm_pct = at_most_all(value("compute_(sm)_throughput")),
                       .memory_pct = at_most_all(value("memory_throughput")),
                       .memory_stall_pct = memory_stall_percent(),
                       .l2_hit_pct = at_most_all(value("l2_hit_rate"))};
  if (active.is_known) launch.active_pct = kPercent * active.share;
  for (const Resource resource : kEvery<Resource>) {
    if (const auto busy = percent(resource, active.share)) launch.percents[resource] = *busy;
  }
  return launch;
}

GpuDescription LaunchMetrics::gpu() const {
  constexpr double kLeastTelling = 10;  // percent
  GpuDescription gpu{10 * whole("device__attribute_compute_capability_major") +
                         whole("device__attribute_compute_capability_minor"),
                     whole("#_sms")};
  // The clock is in kHz and the width in bits, and data moves on both edges.
  gpu.dram_bandwidth = value("device__attribute_memory_clock_rate").value_or(0) * 1e3 *
                       value("device__attribute_global_memory_bus_width").value_or(0) / 4;
  const double seconds = value(kDurationMetric).value_or(0);
  const double busy = percent(Resource::dram, 1).value_or(0);
  if (gpu.dram_bandwidth == 0 && seconds > 0 && busy >= kLeastTelling)
    gpu.dram_bandwidth = dram_bytes().value_or(0) / seconds * kPercent / busy;
  return gpu;
}

}  // namespace warpline
