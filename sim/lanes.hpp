// Schedules activities of known duration across GPUs. A lane here is one GPU's compute or one of
// its transfer queues, and is unrelated to a kernel's lanes. It runs its activities in list order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/inline_vec.hpp"

namespace warpline {

using ActivityId = std::size_t;  ///< an activity's place in its list
inline constexpr ActivityId kNoActivity = SIZE_MAX;

struct LaneActivity {
  std::size_t lane = 0;
  double seconds = 0;
  /// The time that the lane's host thread takes to launch the activity. The host runs ahead of the
  /// GPU if it can, and the activity cannot end before its last kernel is launched.
  double launch_seconds = 0;
  /// The host synchronises: it waits until the activity can start, and so loses any lead.
  bool blocks_host = false;
  InlineVec<ActivityId, 3> after;  ///< activities of other lanes that must end first
};

struct ActivityTimes {
  double start = 0;
  double end = 0;
  double idle = 0;                   ///< seconds for which its lane stood idle before it
  ActivityId held_by = kNoActivity;  ///< what the lane waited for meanwhile
};

/// Throws std::logic_error if the lanes wait for each other in a circle.
std::vector<ActivityTimes> schedule(std::span<const LaneActivity> activities);

}  // namespace warpline
