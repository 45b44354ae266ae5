#include "validation/harness/loops.hpp"

#include <fmt/core.h>

#include "validation/harness/power.hpp"

namespace warpline {
namespace {

constexpr Count kWarmUps = 3;
constexpr Count kLeastSamples = 3;
constexpr Count kCollectiveCalls = 25;  // as nccl-tests has, with its warm-ups
/// A short operation is timed among copies of itself, for about this long.
constexpr double kColdGraphSeconds = 1e-3;
constexpr Count kMostColdCopies = 8;
constexpr double kSustainSeconds = 1;
/// The host launches a run in less time than this, so longer runs need no Bench::hold().
constexpr double kHostBoundSeconds = 1e-3;
constexpr Count kSpinCycles = 1'000'000;

struct Timed {
  std::vector<double> seconds;
  std::vector<double> overlaps;
  std::string kernels;
  double clock_hz = 0;
  // One run's launch, time and kernel count, with which measure_power() keeps the load going.
  std::function<void()> launch;
  double run_seconds = 0;
  Count run_kernels = 0;
};

/// Lets a graph have more calls than there are copies of the operands, which take turns.
class SharedOperands final : public Workload {
 public:
  SharedOperands(Workload& workload, Count copies) : workload_(workload), copies_(copies) {}

  void add_copy() override {
    workload_.add_copy();
    ++copies_;
  }
  void launch(Count call, int stream) override { workload_.launch(call % copies_, stream); }
  void check() override { workload_.check(); }

 private:
  Workload& workload_;
  Count copies_;
};

/// A workload whose first copy has run once, and has been checked.
struct Ready {
  std::unique_ptr<Workload> workload;
  double seconds = 0;
  Count copies = 1;
  std::optional<SharedOperands> shared;

  Ready(Bench& bench, const Case& item) : workload(bench.workload(item)) {
    workload->add_copy();
    bench.take_records();
    workload->launch(0, 0);
    bench.take_records();
    workload->check();
    workload->launch(0, 0);  // the first launch loads the kernel
    seconds = span_seconds(split_runs(bench.take_records(), 1).front());
  }

  void grow_to(Count wanted) {
    for (; copies < wanted; ++copies) workload->add_copy();
  }
};

class Loops {
 public:
  Loops(Bench& bench, const RunConditions& run) : bench_(bench), run_(run) {}

  Timed alone(Ready& ready) {
    if (ready.workload->is_collective())
      return back_to_back(
          ready, [&ready] { ready.workload->launch(0, 0); }, 1, kCollectiveCalls);
    if (run_.replay_copies == 0) return cold(ready);
    ready.grow_to(run_.replay_copies);
    const Count calls = run_.calls_in_graph();
    return back_to_back(ready,
                        bench_.graph_of(ready.shared.emplace(*ready.workload, ready.copies), calls),
                        calls, std::max(run_.replays, kWarmUps + kLeastSamples));
  }

  Timed together(const std::function<void()>& launch, double seconds) {
    Timed timed;
    for (const KernelRecords& round : rounds(launch, seconds, Launches::several, timed)) {
      timed.seconds.push_back(span_seconds(round));
      timed.overlaps.push_back(overlap_seconds(round));
    }
    return timed;
  }

 private:
  /// How many launches the host makes per round.
  enum class Launches : std::uint8_t { one, several };

  /// Each sample runs from the end of one replay to the end of the next, so it includes the launch.
  Timed back_to_back(const Ready& ready, const std::function<void()>& replay, Count calls,
                     Count replays) {
    const double seconds = ready.seconds * real(calls);
    settle(replay, seconds);
    if (seconds < kHostBoundSeconds) {
      bench_.hold();
      ready.workload->hold_peers();
    }
    for (Count i = 0; i < replays; ++i) replay();
    Timed timed{.launch = replay};
    const std::vector<KernelRecords> runs = collect(replays, timed);
    timed.seconds = periods(std::span(runs).subspan(kWarmUps - 1));
    for (double& sample : timed.seconds) sample /= real(calls);
    return timed;
  }

  /// Times a kernel among others, with a cold L2. Each copy but the first is timed from the end of
  /// the one before.
  Timed cold(Ready& ready) {
    ready.grow_to(
        rounded(std::clamp(kColdGraphSeconds / ready.seconds, 1.0, real(kMostColdCopies))));
    Timed timed;
    for (const KernelRecords& round :
         rounds(bench_.graph_of(*ready.workload, ready.copies), ready.seconds * real(ready.copies),
                Launches::one, timed)) {
      const std::vector<double> samples = ready.copies == 1
                                              ? std::vector{span_seconds(round)}
                                              : periods(split_runs(round, ready.copies));
      timed.seconds.insert(timed.seconds.end(), samples.begin(), samples.end());
    }
    return timed;
  }

  /// The records of each round after the warm-ups. The GPU rests before each, unless sustained.
  std::vector<KernelRecords> rounds(const std::function<void()>& launch, double seconds,
                                    Launches launches, Timed& timed) {
    const Count count = std::max(run_.replays, kWarmUps + kLeastSamples);
    settle(launch, seconds);
    for (Count i = 0; i < count; ++i) {
      if (!run_.sustained) bench_.rest(rest_after(seconds));
      // Under a sustained load, one hold is enough to keep the host ahead of the GPU.
      if (launches == Launches::several && (i == 0 || !run_.sustained)) bench_.hold();
      bench_.flush_cache();
      launch();
    }
    timed.launch = launch;
    std::vector<KernelRecords> runs = collect(count, timed);
    runs.erase(runs.begin(), runs.begin() + kWarmUps);
    return runs;
  }

  /// Long enough for the power draw to fall, but too short for the GPU to drop to its idle clock.
  static double rest_after(double seconds) { return std::clamp(10 * seconds, 2e-3, 0.2); }

  /// Brings the GPU to the state that the case starts from.
  void settle(const std::function<void()>& launch, double seconds) {
    constexpr double kBatchSeconds = 0.05;
    constexpr double kLargestBatch = 32;
    bench_.take_records();
    if (!run_.sustained) return bench_.rest(rest_after(seconds));
    const Count batch = rounded(std::clamp(kBatchSeconds / seconds, 1.0, kLargestBatch));
    for (double loaded = 0; loaded < kSustainSeconds;) {
      for (Count i = 0; i < batch; ++i) launch();
      loaded += std::max(span_seconds(bench_.take_records()), kColdGraphSeconds);
    }
  }

  /// Splits the records into runs. A kernel that spins for a known number of cycles follows the
  /// last run at once, and its duration gives the SM clock at that moment.
  std::vector<KernelRecords> collect(Count runs, Timed& timed) {
    bench_.spin(kSpinCycles);
    KernelRecords records = bench_.take_records();
    const auto spin = std::ranges::find_if(records, [](const KernelRecord& record) {
      return record.name.find(kSpinName) != std::string::npos;
    });
    if (spin == records.end()) throw MeasureError("the last kernel was not recorded");
    timed.clock_hz = real(kSpinCycles) / span_seconds({spin, 1});
    records.erase(spin);
    std::vector<KernelRecords> parts = split_runs(std::move(records), runs);
    timed.kernels = kernel_names(parts.back());
    timed.run_seconds = span_seconds(parts.back());
    timed.run_kernels = std::ssize(parts.back());
    return parts;
  }

  Bench& bench_;
  const RunConditions& run_;
};

Assignment median_us(const char* column, const std::vector<double>& seconds) {
  return {column, fmt::format("{:.3f}", summary_of(seconds).median / kMicro)};
}

}  // namespace

const Names& timing_columns() {
  static const Names columns{"measured_us", "spread_pct",      "samples",    "measured_mhz",
                             "alone_us",    "beside_alone_us", "overlap_us", "kernels"};
  return columns;
}

std::vector<Assignment> Measurer::measure(const HarnessJob& job) {
  Loops loops(bench_, job.item.run);
  Ready own(bench_, job.item);
  Timed timed = loops.alone(own);
  std::vector<Assignment> cells;
  std::optional<Ready> beside;
  if (job.beside) {
    Ready& other = beside.emplace(bench_, *job.beside);
    cells = {median_us("alone_us", timed.seconds),
             median_us("beside_alone_us", loops.alone(other).seconds)};
    timed = loops.together(
        [&] {
          own.workload->launch(0, 0);
          other.workload->launch(0, 1);
        },
        own.seconds + other.seconds);
    cells.push_back(median_us("overlap_us", timed.overlaps));
  }
  // Power is measured first, because the GPU cools while the counters are collected.
  if (job.item.run.sustained) {
    std::ranges::move(measure_power(bench_, timed.launch, timed.run_seconds, timed.run_kernels),
                      std::back_inserter(cells));
  }
  if (!job.beside && wants_counters_ && denial_.empty() && !own.workload->is_collective()) {
    try {
      std::ranges::move(counter_cells(bench_.count([&] { own.workload->launch(0, 0); })),
                        std::back_inserter(cells));
    } catch (const Unsupported& refusal) {
      denial_ = refusal.what();
    }
  }
  const Summary summary = summary_of(timed.seconds);
  cells.insert(cells.end(), {median_us("measured_us", timed.seconds),
                             {"spread_pct", fmt::format("{:.2f}", kPercent * summary.spread)},
                             {"samples", std::to_string(summary.samples)},
                             {"measured_mhz", fmt::format("{:.0f}", timed.clock_hz / kMega)},
                             {"kernels", timed.kernels}});
  return cells;
}

}  // namespace warpline
