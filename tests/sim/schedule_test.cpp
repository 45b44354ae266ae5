// Admission, sharing and scheduling, on a machine whose numbers can be worked by hand.
#include "sim/schedule.hpp"

#include <gmock/gmock.h>

#include "sim/sharing.hpp"
#include "tests/support/files.hpp"
#include "tests/support/property.hpp"
#include "tests/support/toy.hpp"

namespace warpline {
namespace {

using enum Resource;
using testing::ElementsAre;
using testing::HasSubstr;

/// A CTA on each SM that takes a quarter of its threads and registers, on a stream of its own.
Task task_of(Count stream, const Demand& work, std::vector<TaskId> after = {}) {
  Kernel kernel = kernel_of(10, {{0, work}});
  kernel.footprint = {.threads = 256, .registers = 1024};
  return {"task" + std::to_string(stream), {kernel}, std::move(after), stream};
}

Timeline scheduled(const std::vector<Task>& tasks, const Machine& machine = toy_machine()) {
  return schedule(tasks, machine);
}

TEST(Sharing, SpeedsRiseTogetherUntilAResourceIsFull) {
  std::vector<Sharer> sharers{{{{tensor, 1}, {issue, 0.5}}}, {{{issue, 0.75}}}, {{{dram, 0.9}}}};
  share(sharers);
  EXPECT_DOUBLE_EQ(sharers[0].speed, 0.8);
  EXPECT_DOUBLE_EQ(sharers[1].speed, 0.8);
  EXPECT_EQ(sharers[1].held_by, issue);
  EXPECT_DOUBLE_EQ(sharers[2].speed, 1);
}

TEST(Sharing, AHigherPriorityFillsFirst) {
  std::vector<Sharer> sharers{{{{issue, 0.5}}}, {{{issue, 0.75}}, 1}};
  share(sharers);
  EXPECT_DOUBLE_EQ(sharers[1].speed, 1);
  EXPECT_DOUBLE_EQ(sharers[0].speed, 0.5);
}

TEST(Schedule, DifferentResourcesOverlapAndAStreamDoesNot) {
  EXPECT_DOUBLE_EQ(scheduled({task_of(0, {{tensor, 8}}), task_of(1, {{alu, 6}})}).seconds, 8);
  EXPECT_DOUBLE_EQ(scheduled({task_of(0, {{tensor, 8}}), task_of(0, {{alu, 6}})}).seconds, 14);
}

TEST(Schedule, OneResourceIsSharedUntilTheShorterEnds) {
  const Timeline timeline = scheduled({task_of(0, {{alu, 8}}), task_of(1, {{alu, 6}})});
  EXPECT_DOUBLE_EQ(timeline.tasks[1].end, 12);
  EXPECT_DOUBLE_EQ(timeline.tasks[0].end, 14);
  EXPECT_EQ(timeline.tasks[0].contended(), "alu");
  EXPECT_DOUBLE_EQ(timeline.tasks[0].lost[limiter_of(alu)], 6);
}

TEST(Schedule, AKernelThatLeavesNoRegistersAdmitsNothing) {
  std::vector<Task> tasks{task_of(0, {{tensor, 8}}), task_of(1, {{alu, 6}})};
  tasks[0].kernels[0].footprint.registers = 4096;
  const Timeline timeline = scheduled(tasks);
  EXPECT_DOUBLE_EQ(timeline.tasks[1].start, 8);
  EXPECT_DOUBLE_EQ(timeline.seconds, 14);
  EXPECT_EQ(timeline.tasks[1].contended(), "sm.registers");
  tasks[1].priority = 1;
  EXPECT_DOUBLE_EQ(scheduled(tasks).tasks[0].start, 6);
}

TEST(Schedule, EmptySmsTakeAKernelThatFitsBesideNone) {
  std::vector<Task> tasks{task_of(0, {{tensor, 8}}), task_of(1, {{alu, 3}})};
  tasks[0].kernels[0].footprint.registers = 4096;
  tasks[0].kernels[0].ctas = 5;
  EXPECT_DOUBLE_EQ(scheduled(tasks).tasks[1].end, 2 * 3);  // ten CTAs on five SMs
}

TEST(Schedule, LeavingRoomCostsResidency) {
  // Four CTAs on an SM hide each other's 100 s wait, and three need a second wave.
  std::vector<Task> tasks{task_of(0, {}), task_of(1, {{alu, 1000}})};
  tasks[0].kernels[0].ctas = 40;
  tasks[0].kernels[0].phases[0].steps[0].chain = {{Wait::dram, 1}};
  EXPECT_DOUBLE_EQ(scheduled(tasks).tasks[1].start, 100);
  tasks[0].leaves = {.threads = 256, .registers = 1024};
  EXPECT_DOUBLE_EQ(scheduled(tasks).tasks[1].start, 0);
  EXPECT_DOUBLE_EQ(scheduled(tasks).tasks[0].end, 200);
}

TEST(Schedule, KernelsShareThePowerLimit) {
  Machine machine = toy_machine();
  machine.power.joules = {{tensor, 1}, {issue, 1}};
  machine.power.limit_watts = machine.power.burst_watts = 10;  // what each draws alone
  const Timeline timeline =
      scheduled({task_of(0, {{tensor, 8}}), task_of(1, {{issue, 8}})}, machine);
  EXPECT_NEAR(timeline.seconds, 16, 1e-3);
  EXPECT_EQ(timeline.tasks[0].contended(), "power");
}

TEST(Schedule, TheCriticalPathIsTheLongestChainOfResults) {
  const Timeline timeline =
      scheduled({task_of(0, {{alu, 1}}), task_of(0, {{alu, 2}}, {0}), task_of(0, {{alu, 5}}, {0}),
                 task_of(0, {{alu, 1}}, {1, 2})});
  EXPECT_THAT(timeline.critical_path, ElementsAre(0, 2, 3));
  EXPECT_DOUBLE_EQ(timeline.critical_seconds, 7);
  EXPECT_DOUBLE_EQ(timeline.seconds, 9);
}

TEST(Schedule, ACycleIsNamedEvenThroughAStream) {
  EXPECT_THAT(error_of([] {
                scheduled({task_of(0, {}, {1}), task_of(1, {}, {0})});
              }),
              HasSubstr("cycle: 'task0' waits for 'task1' waits for 'task0'"));
  EXPECT_THAT(error_of([] {
                scheduled({task_of(0, {}, {1}), task_of(0, {})});
              }),
              HasSubstr("cycle"));
}

Task on_host(Count stream, double seconds, std::vector<TaskId> after = {}) {
  return {.name = "host", .after = std::move(after), .stream = stream, .host_seconds = seconds};
}

TEST(Schedule, TheGpuIdlesWhileItWaitsForTheHost) {
  Machine machine = toy_machine();
  machine.power.idle_watts = 2;
  const Timeline timeline = scheduled({on_host(0, 5), task_of(1, {{alu, 6}}, {0})}, machine);
  EXPECT_DOUBLE_EQ(timeline.tasks[1].start, 5);
  EXPECT_DOUBLE_EQ(timeline.seconds, 11);
  EXPECT_DOUBLE_EQ(timeline.critical_seconds, 11);
  EXPECT_DOUBLE_EQ(timeline.joules, 2 * 11);
  EXPECT_EQ(name(timeline.tasks[0].alone.limiter()), "host");
}

TEST(Schedule, TheHostWorksBesideTheGpuAndOnOneTaskAtATime) {
  const Timeline timeline = scheduled({task_of(0, {{alu, 6}}), on_host(1, 5), on_host(2, 4)});
  EXPECT_DOUBLE_EQ(timeline.tasks[0].end, 6);
  EXPECT_DOUBLE_EQ(timeline.tasks[2].start, 5);
  EXPECT_DOUBLE_EQ(timeline.seconds, 9);
}

TEST(Schedule, AKernelThatTheHostReleasesJoinsOneUnderWay) {
  // The first runs alone for 3 s. Both then go at half speed, until the second's 2 s are done.
  const Timeline timeline =
      scheduled({task_of(0, {{alu, 8}}), on_host(1, 3), task_of(1, {{alu, 2}})});
  EXPECT_DOUBLE_EQ(timeline.tasks[2].start, 3);
  EXPECT_DOUBLE_EQ(timeline.tasks[2].end, 7);
  EXPECT_DOUBLE_EQ(timeline.tasks[0].end, 10);
}

TEST(Schedule, AHostTaskMayTakeNoTime) {
  EXPECT_DOUBLE_EQ(scheduled({on_host(0, 0), task_of(0, {{alu, 6}}), on_host(1, 0)}).seconds, 6);
}

std::vector<Task> any_graph() {
  std::vector<Task> tasks;
  for (TaskId id = 0, count = any_in<TaskId>(1, 7); id < count; ++id) {
    Task& task =
        tasks.emplace_back(Task{.stream = any_in<Count>(0, 4), .priority = any_in<Count>(0, 2)});
    if (id > 0 && one_in(3)) task.after = {any_in<TaskId>(0, id)};
    if (one_in(6)) {
      task.host_seconds = real(any_size(5));
      continue;
    }
    if (one_in(4)) task.leaves = {.threads = 256, .registers = 1024};
    for (Count kernels = any_size(1); kernels > 0; --kernels) {
      Demand work;
      for (int i = 0; i < 3; ++i)
        work[kEvery<Resource>[any_in<std::size_t>(0, kCountOf<Resource>)]] = real(any_size(5));
      Kernel& kernel = task.kernels.emplace_back(
          kernel_of(any_size(7), {{0, work, {{Wait::cycle, real(any_size(5))}}}}));
      kernel.footprint = {any_size(9), any_size(11), any_size(9), any_size(6)};
    }
  }
  return tasks;
}

Machine any_machine() {
  Machine machine = toy_machine();
  machine.knee = 0.2;
  machine.power.joules = {{tensor, 1}, {issue, 1}, {dram, 1}};
  machine.power.voltage_slope = 0.8;
  machine.power.min_hz = 1e-3;
  machine.power.limit_watts = machine.power.burst_watts = real(any_size(5));
  return machine;
}

TEST(ScheduleProperties, SharingNeverExceedsACapacityOrBeatsRunningAlone) {
  check_property([] {
    const std::vector<Task> tasks = any_graph();
    const Machine machine = any_machine();
    const Timeline timeline = schedule(tasks, machine);
    Amounts<Resource> delivered;
    for (const Interval& interval : timeline.intervals) {
      for (const Resource resource : kEvery<Resource>)
        RC_ASSERT(interval.utilisation[resource] <= 1 + 1e-9);
      RC_ASSERT(interval.watts <= machine.power.limit_watts * 1.001);
      delivered += interval.utilisation * (interval.end - interval.start);
    }
    double dram_seconds = 0;
    for (const TaskTimes& times : timeline.tasks) {
      RC_ASSERT(times.end - times.start >= times.alone.seconds * (1 - 1e-6));
      dram_seconds += times.alone.busy[dram];
    }
    RC_ASSERT(std::abs(delivered[dram] - dram_seconds) <= 1e-3 * dram_seconds);
  });
}

TEST(ScheduleProperties, AScheduleKeepsItsOrderAndIsNeverShorterThanItsCriticalPath) {
  check_property([] {
    const std::vector<Task> tasks = any_graph();
    const Timeline timeline = schedule(tasks, any_machine());
    RC_ASSERT(timeline.seconds >= timeline.critical_seconds * (1 - 1e-6));
    for (TaskId id = 0; id < tasks.size(); ++id) {
      for (TaskId earlier = 0; earlier < id; ++earlier) {
        if (tasks[earlier].stream != tasks[id].stream && !contains(tasks[id].after, earlier))
          continue;
        RC_ASSERT(timeline.tasks[id].start >= timeline.tasks[earlier].end);
      }
    }
  });
}

}  // namespace
}  // namespace warpline
