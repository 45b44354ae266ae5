// A GPU's power and clock, from NVML. That library comes with the driver, so it is loaded by name.
#pragma once

#include "validation/harness/bench.hpp"

namespace warpline {

class PowerSensor {
 public:
  /// `bus_id` is the GPU's PCI address. If the library or the GPU is not found, it reads nothing.
  explicit PowerSensor(const std::string& bus_id, const char* library = "libnvidia-ml.so.1");
  PowerSensor(const PowerSensor&) = delete;
  PowerSensor& operator=(const PowerSensor&) = delete;
  ~PowerSensor();

  [[nodiscard]] std::optional<PowerReading> read() const;

 private:
  /// False if there is no such function, or it fails.
  template <class... Arguments>
  bool call(const char* function, Arguments... arguments) const;

  void* library_;
  bool is_started_;
  void* device_ = nullptr;
};

}  // namespace warpline
