// What the timing loops need of a GPU. Only validation/cupti/ has a real one.
#pragma once

#include "validation/counters.hpp"
#include "validation/harness/timing.hpp"

namespace warpline {

/// The harness, or this card, has no kernel for the case.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A sticky CUDA error, after which nothing more can run in the process.
class DeviceLost : public MeasureError {
 public:
  using MeasureError::MeasureError;
};

struct Card {
  std::string name;
  Count capability = 0;  ///< 90 for compute capability 9.0
  Count gpus = 1;
  std::string versions;  ///< of the driver and the libraries
};

inline constexpr Count kHopperCapability = 90;

struct PowerReading {
  double watts = 0;
  double clock_hz = 0;     ///< of the SMs
  double limit_watts = 0;  ///< 0 if it is not known
};

/// One operation with its kernels chosen. What it launches runs later, in order.
class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  /// Gives it one more set of random operands. Throws Unsupported if memory is short.
  virtual void add_copy() = 0;
  /// `stream` is 0 or 1.
  virtual void launch(Count copy, int stream) = 0;
  /// Compares parts of the first copy's result, after one launch, with the host's. Throws
  /// MeasureError.
  virtual void check() = 0;
  /// A collective spans GPUs, so it is not run from a graph.
  [[nodiscard]] virtual bool is_collective() const { return false; }
  /// Does on a collective's other GPUs what Bench::hold() does on the first.
  virtual void hold_peers() {}
};

class Bench {
 public:
  Bench() = default;
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  virtual ~Bench() = default;

  [[nodiscard]] virtual const Card& card() const = 0;
  /// The workload has no operands until add_copy(). Throws Unsupported.
  virtual std::unique_ptr<Workload> workload(const Case& item) = 0;
  /// Returns a function that replays a graph with one launch for each copy.
  virtual std::function<void()> graph_of(Workload& workload, Count copies) = 0;
  /// Flushes L2. Both streams wait for the flush, which leaves no kernel record.
  virtual void flush_cache() = 0;
  /// Stalls both streams for a few milliseconds, and leaves no kernel record. Launches queue up
  /// meanwhile, and then run back to back without waiting for the host.
  virtual void hold() = 0;
  /// Waits for every launch to finish, and then sleeps.
  virtual void rest(double seconds) = 0;
  /// Waits for every launch, and returns the first GPU's records since the last call. Throws
  /// MeasureError if any record was lost.
  virtual KernelRecords take_records() = 0;
  /// Launches a kernel that spins for `cycles` SM cycles. Its name contains kSpinName.
  virtual void spin(Count cycles) = 0;
  /// Collects the hardware counters, calling `launch` once for each pass. Throws Unsupported if
  /// access to the counters is denied.
  virtual MetricValues count(const std::function<void()>& launch) = 0;
  /// Does not wait for the GPU. Nothing if it has no sensor.
  virtual std::optional<PowerReading> read_power() { return std::nullopt; }
};

inline constexpr std::string_view kSpinName = "warpline_spin";

}  // namespace warpline
