// CUPTI's activity records of concurrent kernels. Recording is global to the process.
#pragma once

#include <functional>

#include <cupti_result.h>

#include "validation/harness/timing.hpp"

namespace warpline {

/// Throws MeasureError.
void check_cupti(CUptiResult status, std::string_view call);

struct Activity {
  KernelRecords kernels;
  std::string device;  ///< the first GPU's name, if recorded
  Count lost = 0;      ///< records that were dropped, cut short, or have no time

  void add(Activity more);
};

Activity parse_activity(std::span<std::uint8_t> buffer);

/// Whether this build can read the records of that CUPTI API version.
bool can_read_records(std::uint32_t version);

/// `take` gets each buffer's records, perhaps on CUPTI's own thread. Throws MeasureError.
void start_recording(std::size_t buffer_bytes, std::function<void(Activity)> take);
void set_recording(bool on);
/// Flushes the records of finished kernels, or all records if `forced`. Returns how many were
/// dropped since the last call.
Count flush_records(bool forced = false);

}  // namespace warpline
