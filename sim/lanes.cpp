#include "sim/lanes.hpp"

#include <algorithm>
#include <stdexcept>

namespace warpline {
namespace {

constexpr double kNotEnded = -1;

struct LaneState {
  ActivityId next = kNoActivity;
  double free_at = 0;
  double host_free_at = 0;
};

/// Runs the lane's next activity. Returns false if that must still wait for another.
bool run_next(LaneState& lane, const LaneActivity& activity, std::vector<ActivityTimes>& times) {
  ActivityTimes own{.start = lane.free_at};
  for (const ActivityId before : activity.after) {
    if (times[before].end == kNotEnded) return false;
    if (times[before].end <= own.start) continue;
    own.start = times[before].end;
    own.held_by = before;
  }
  if (activity.blocks_host) lane.host_free_at = std::max(lane.host_free_at, own.start);
  lane.host_free_at += activity.launch_seconds;
  own.idle = own.start - lane.free_at;
  own.end = lane.free_at = std::max(own.start + activity.seconds, lane.host_free_at);
  times[lane.next] = own;
  return true;
}

}  // namespace

std::vector<ActivityTimes> schedule(std::span<const LaneActivity> activities) {
  std::vector<LaneState> lanes;
  std::vector<ActivityId> successors(activities.size());  // in the same lane
  for (ActivityId id = activities.size(); id-- > 0;) {
    const std::size_t lane = activities[id].lane;
    if (lane >= lanes.size()) lanes.resize(lane + 1);
    successors[id] = std::exchange(lanes[lane].next, id);
  }
  std::vector<ActivityTimes> times(activities.size(), {.end = kNotEnded});
  for (std::size_t left = activities.size(); left > 0;) {
    const std::size_t before = left;
    for (LaneState& lane : lanes) {
      for (; lane.next != kNoActivity && run_next(lane, activities[lane.next], times); --left)
        lane.next = successors[lane.next];
    }
    if (left == before) throw std::logic_error("the lanes wait for each other");
  }
  return times;
}

}  // namespace warpline
