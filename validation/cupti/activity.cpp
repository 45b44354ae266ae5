#include "validation/cupti/activity.hpp"

#include <cstdlib>
#include <memory>

#include <cupti.h>
#include <cxxabi.h>
#include <fmt/core.h>

namespace warpline {
namespace {

std::size_t bytes_per_buffer = 0;  // set once, before CUPTI asks

/// It is never destroyed, since CUPTI may call while the process ends.
std::function<void(Activity)>& taker() {
  static auto* const take = new std::function<void(Activity)>;
  return *take;
}

std::string demangled(const char* name) {
  if (name == nullptr) return "unnamed";
  if (!std::string_view(name).starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(
      std::calloc(bytes_per_buffer, 1));  // if null, records count as dropped
  *size = *buffer == nullptr ? 0 : bytes_per_buffer;
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t filled) {
  const std::unique_ptr<std::uint8_t, void (*)(void*)> owned(buffer, std::free);
  taker()(parse_activity({buffer, filled}));
}

}  // namespace

void check_cupti(CUptiResult status, std::string_view call) {
  if (status == CUPTI_SUCCESS) return;
  const char* cause = "an unknown error";
  cuptiGetResultString(status, &cause);
  throw MeasureError(fmt::format("{} failed: {}", call, cause));
}

void Activity::add(Activity more) {
  kernels.insert(kernels.end(), std::make_move_iterator(more.kernels.begin()),
                 std::make_move_iterator(more.kernels.end()));
  if (device.empty()) device = more.device;
  lost += more.lost;
}

Activity parse_activity(std::span<std::uint8_t> buffer) {
  Activity activity;
  if (buffer.empty()) return activity;
  CUpti_Activity* record = nullptr;
  CUptiResult status = CUPTI_SUCCESS;
  while ((status = cuptiActivityGetNextRecord(buffer.data(), buffer.size(), &record)) ==
         CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_DEVICE && activity.device.empty())
      activity.device = demangled(reinterpret_cast<const CUpti_ActivityDevice5*>(record)->name);
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel10*>(record);
    if (kernel.start == 0 || kernel.end < kernel.start) {
      ++activity.lost;
      continue;
    }
    activity.kernels.push_back({demangled(kernel.name),
                                static_cast<Count>(kernel.start),
                                static_cast<Count>(kernel.end),
                                kernel.streamId,
                                kernel.correlationId,
                                kernel.deviceId,
                                {kernel.gridX, kernel.gridY, kernel.gridZ}});
  }
  if (status != CUPTI_ERROR_MAX_LIMIT_REACHED) ++activity.lost;
  return activity;
}

// Within a major release, records only gain fields at their ends.
bool can_read_records(std::uint32_t version) {
  constexpr std::uint32_t kMajor = 10000;
  return version / kMajor == CUPTI_API_VERSION / kMajor;
}

void start_recording(std::size_t buffer_bytes, std::function<void(Activity)> take) {
  std::uint32_t version = 0;
  check_cupti(cuptiGetVersion(&version), "cuptiGetVersion");
  if (!can_read_records(version))
    throw MeasureError(fmt::format("this is built for CUPTI's API {}, and the loaded one is {}",
                                   CUPTI_API_VERSION, version));
  bytes_per_buffer = buffer_bytes;
  taker() = std::move(take);
  check_cupti(cuptiActivityRegisterCallbacks(give_buffer, take_buffer),
              "cuptiActivityRegisterCallbacks");
  set_recording(true);
}

void set_recording(bool on) {
  // The plain KERNEL kind would serialise the kernels.
  constexpr CUpti_ActivityKind kKind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  check_cupti(on ? cuptiActivityEnable(kKind) : cuptiActivityDisable(kKind),
              on ? "cuptiActivityEnable" : "cuptiActivityDisable");
}

Count flush_records(bool forced) {
  check_cupti(cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0),
              "cuptiActivityFlushAll");
  std::size_t dropped = 0;
  check_cupti(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped),
              "cuptiActivityGetNumDroppedRecords");
  return static_cast<Count>(dropped);
}

}  // namespace warpline
