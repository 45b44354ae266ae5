#include "validation/cupti/power_sensor.hpp"

#include <dlfcn.h>

namespace warpline {

template <class... Arguments>
bool PowerSensor::call(const char* function, Arguments... arguments) const {
  if (library_ == nullptr) return false;
  auto* found = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, function));
  return found != nullptr && found(arguments...) == 0;
}

PowerSensor::PowerSensor(const std::string& bus_id, const char* library)
    : library_(dlopen(library, RTLD_NOW)), is_started_(call("nvmlInit_v2")) {
  if (!is_started_ || !call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device_))
    device_ = nullptr;
}

PowerSensor::~PowerSensor() {
  if (is_started_) call("nvmlShutdown");
  if (library_ != nullptr) dlclose(library_);
}

std::optional<PowerReading> PowerSensor::read() const {
  constexpr int kSmClock = 1;  // NVML_CLOCK_SM
  constexpr double kMilli = 1e-3;
  unsigned milliwatts = 0;
  unsigned mhz = 0;
  unsigned limit_milliwatts = 0;
  if (device_ == nullptr || !call("nvmlDeviceGetPowerUsage", device_, &milliwatts) ||
      !call("nvmlDeviceGetClockInfo", device_, kSmClock, &mhz))
    return std::nullopt;
  call("nvmlDeviceGetEnforcedPowerLimit", device_, &limit_milliwatts);
  return PowerReading{kMilli * milliwatts, kMega * mhz, kMilli * limit_milliwatts};
}

}  // namespace warpline
