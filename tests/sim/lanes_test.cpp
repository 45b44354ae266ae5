#include "sim/lanes.hpp"

#include <gtest/gtest.h>

namespace warpline {
namespace {

LaneActivity on_lane(std::size_t lane, double seconds, ActivityId after = kNoActivity) {
  LaneActivity activity{.lane = lane, .seconds = seconds};
  if (after != kNoActivity) activity.after.add(after);
  return activity;
}

TEST(Lanes, RunSideBySideAndEachInItsOrder) {
  const auto times = schedule(std::vector{on_lane(0, 2), on_lane(1, 3), on_lane(0, 4)});
  EXPECT_EQ(times[1].start, 0);
  EXPECT_EQ(times[2].start, 2);
  EXPECT_EQ(times[2].end, 6);
}

TEST(Lanes, AnActivityMayWaitForOneThatIsListedLater) {
  const auto times = schedule(std::vector{on_lane(0, 1), on_lane(0, 1, 2), on_lane(1, 5)});
  EXPECT_EQ(times[1].start, 5);
  EXPECT_EQ(times[1].idle, 4);
  EXPECT_EQ(times[1].held_by, 2U);
}

TEST(Lanes, AHostThatRunsAheadHidesSlowLaunchesUnlessItIsBlocked) {
  std::vector<LaneActivity> activities{{.seconds = 10, .launch_seconds = 1},
                                       {.seconds = 1, .launch_seconds = 5}};
  EXPECT_EQ(schedule(activities).back().end, 11);
  activities.back().blocks_host = true;
  EXPECT_EQ(schedule(activities).back().end, 15);
}

TEST(Lanes, ACircleOfWaitsIsAnError) {
  EXPECT_THROW(schedule(std::vector{on_lane(0, 1, 1), on_lane(1, 1, 0)}), std::logic_error);
}

}  // namespace
}  // namespace warpline
