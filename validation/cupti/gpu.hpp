// The first visible GPU, as the timing loops need it.
#pragma once

#include <mutex>

#include "validation/cupti/activity.hpp"
#include "validation/cupti/cuda.hpp"
#include "validation/cupti/power_sensor.hpp"
#include "validation/cupti/profiler.hpp"
#include "validation/harness/card_file.hpp"

namespace warpline {

/// Why no kernel can run here; empty if one can. It is safe with no driver.
std::string missing_gpu();

int gpu_attribute(cudaDeviceAttr attribute);

/// At most one may exist in a process, and it needs a GPU. Throws MeasureError.
class Gpu final : public Bench {
 public:
  Gpu();

  [[nodiscard]] const Card& card() const override { return card_; }
  std::unique_ptr<Workload> workload(const Case& item) override;
  std::function<void()> graph_of(Workload& workload, Count copies) override;
  void flush_cache() override;
  void hold() override;
  void rest(double seconds) override;
  KernelRecords take_records() override;
  void spin(Count cycles) override;
  MetricValues count(const std::function<void()>& launch) override;
  std::optional<PowerReading> read_power() override { return sensor_.read(); }

  [[nodiscard]] cudaStream_t stream() const { return streams_[0].get(); }
  /// Captures what `launch` puts on stream() as a graph, and returns a function that replays it.
  [[nodiscard]] std::function<void()> capture(const std::function<void()>& launch) const;
  /// A number of CTAs that fills every SM, for the kernels that only read memory.
  [[nodiscard]] static unsigned read_ctas();

 private:
  struct Inbox {
    std::mutex mutex;
    Activity activity;
  };
  static std::shared_ptr<Inbox> open_inbox();
  /// Makes stream `next` wait for all work on stream `first`.
  void order(std::size_t first, std::size_t next);

  std::shared_ptr<Inbox> inbox_;  ///< first, so that recording starts before the context
  Card card_;
  Platform platform_;
  PowerSensor sensor_;
  std::array<Stream, 2> streams_;
  Owned<cudaEvent_t, cudaEventDestroy> event_;
  DeviceTensor flushed_;
  std::unique_ptr<MetricSet> metrics_;
  Count gpus_used_ = 1;
};

/// What the card reports, and its measured rates, latencies and launch costs. Throws MeasureError.
std::vector<CardValue> measure_card(Gpu& gpu);

}  // namespace warpline
