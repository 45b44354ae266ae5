// Stands in for NVML: one GPU at a known address, which draws 693.5 of 700 W at 1410 MHz.
#include <string_view>

namespace {

constexpr int kInvalidArgument = 2;
int gpu = 0;

int give(const void* device, unsigned* result, unsigned value) {
  *result = value;
  return device == &gpu ? 0 : kInvalidArgument;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, void** device) {
  *device = &gpu;
  return std::string_view(bus_id) == "0000:1B:00.0" ? 0 : kInvalidArgument;
}

int nvmlDeviceGetPowerUsage(void* device, unsigned* milliwatts) {
  return give(device, milliwatts, 693'500);
}

int nvmlDeviceGetEnforcedPowerLimit(void* device, unsigned* milliwatts) {
  return give(device, milliwatts, 700'000);
}

/// Clock 1 is the SMs', and 2 is the memory's.
int nvmlDeviceGetClockInfo(void* device, int clock, unsigned* mhz) {
  return give(device, mhz, clock == 1 ? 1410 : 2619);
}
}
// NOLINTEND(readability-identifier-naming)
