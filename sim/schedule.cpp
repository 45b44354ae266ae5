#include "sim/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "base/error.hpp"
#include "sim/admission.hpp"
#include "sim/corun.hpp"

namespace warpline {
namespace {

constexpr double kRounding = 1e-9;
/// A task with almost no DRAM traffic still keeps in L2 the lines that it reuses.
constexpr double kLeastCacheShare = 0.125;

/// A kernel with the GPU to itself.
struct Solo {
  Solo(const Kernel& kernel, const Machine& machine)
      : profile(kernel, machine), boost_seconds(profile.seconds(machine.boost_hz)) {}

  Profile profile;
  double boost_seconds;
  OperatingPoint point;
};

struct Progress {
  std::vector<TaskId> waits_for;
  double boost_hz = 0;
  std::size_t first_solo = 0;
  std::size_t kernel = 0;  ///< the index of the task's current kernel
  double left = 1;         ///< the share of that kernel still to run
  double kernel_start = -1;
};

class Scheduler {
 public:
  Scheduler(std::span<const Task> tasks, Prerequisites before, const Machine& machine,
            const RunConditions& run)
      : tasks_(tasks), machine_(machine), progress_(tasks.size()) {
    timeline_.tasks.resize(tasks.size());
    solve_alone(run);
    for (TaskId id = 0; id < tasks.size(); ++id) {
      progress_[id].waits_for = std::move(before[id]);
      if (progress_[id].waits_for.empty()) make_ready(id);
    }
  }

  Timeline run() {
    while (!ready_.empty() || !on_host_.empty()) {
      if (ready_.empty()) {
        pass(host_seconds_left(), machine_.boost_hz, machine_.power.idle_watts, {});
      } else if (ready_.size() == 1) {
        run_alone();
      } else {
        run_together();
      }
      retire();
    }
    timeline_.seconds = now_;
    return std::move(timeline_);
  }

 private:
  void solve_alone(const RunConditions& run) {
    std::size_t kernels = 0;
    for (const Task& task : tasks_) kernels += task.kernels.size();
    solos_.reserve(kernels);
    timeline_.kernels.reserve(kernels);
    timeline_.intervals.reserve(kernels);
    double seconds = 0;
    for (TaskId id = 0; id < tasks_.size(); ++id) {
      const Machine clocked = clocked_for(tasks_[id].kernels, machine_, run);
      progress_[id].boost_hz = clocked.boost_hz;
      progress_[id].first_solo = solos_.size();
      for (const Kernel& kernel : tasks_[id].kernels) {
        const Solo& solo = solos_.emplace_back(kernel, clocked);
        seconds += solo.boost_seconds;
      }
    }
    Machine machine = machine_;
    cap_watts_ = power_cap(machine_.power, load_seconds(seconds, run));
    for (TaskId id = 0; id < tasks_.size(); ++id) {
      machine.boost_hz = progress_[id].boost_hz;
      EstimateBuilder alone(machine, cap_watts_);
      Solo* solo = solos_.data() + progress_[id].first_solo;
      for (const Kernel& kernel : tasks_[id].kernels) {
        solo->point = alone.add(solo->profile, solo->boost_seconds, kernel.tensor_activity);
        ++solo;
      }
      timeline_.tasks[id].alone = tasks_[id].kernels.empty()
                                      ? solve_host(tasks_[id].host_seconds, machine)
                                      : alone.finish();
    }
  }

  [[nodiscard]] const Kernel& kernel_of(TaskId id) const {
    return tasks_[id].kernels[progress_[id].kernel];
  }
  [[nodiscard]] const Solo& solo_of(TaskId id) const {
    return solos_[progress_[id].first_solo + progress_[id].kernel];
  }

  /// The time until the host's current task ends, which may make another task ready.
  [[nodiscard]] double host_seconds_left() const {
    if (on_host_.empty()) return std::numeric_limits<double>::infinity();
    return progress_[on_host_.front()].left * tasks_[on_host_.front()].host_seconds;
  }

  void make_ready(TaskId id) {
    timeline_.tasks[id].ready = now_;
    if (tasks_[id].kernels.empty()) return on_host_.push_back(id);
    // Tasks that leave room on the SMs go first, or the others would take all of that room.
    const auto rank = [&](TaskId task) {
      return std::tuple(-tasks_[task].leaves.threads, -tasks_[task].priority, task);
    };
    ready_.insert(std::ranges::upper_bound(ready_, rank(id), {}, rank), id);
  }

  void advance(TaskId id, double share) {
    Progress& progress = progress_[id];
    if (progress.kernel_start < 0) {
      progress.kernel_start = now_;
      if (progress.kernel == 0) timeline_.tasks[id].start = now_;
    }
    progress.left -= share;
  }

  void pass(double seconds, double clock_hz, double watts, const Amounts<Resource>& utilisation) {
    timeline_.intervals.push_back({now_, now_ + seconds, clock_hz, watts, utilisation});
    timeline_.joules += watts * seconds;
    if (!on_host_.empty()) {
      const double whole = tasks_[on_host_.front()].host_seconds;
      advance(on_host_.front(), whole > 0 ? seconds / whole : 1);
    }
    now_ += seconds;
  }

  void run_alone() {
    const TaskId id = ready_.front();
    const auto& [profile, boost_seconds, point] = solo_of(id);
    const double left = std::min(progress_[id].left, host_seconds_left() / point.seconds);
    advance(id, left);
    pass(left * point.seconds, point.clock_hz, point.watts,
         busy_seconds(profile.work(), point.clock_hz, machine_) * (1 / point.seconds));
  }

  void run_together() {
    Room room(machine_);
    std::vector<TaskId> running;
    std::vector<Resident> residents;
    std::vector<Misfit> shortages;
    double boost_hz = std::numeric_limits<double>::infinity();
    for (const TaskId id : ready_) {
      const Kernel& kernel = kernel_of(id);
      const std::optional<Machine> granted = room.admit(kernel, tasks_[id].leaves);
      shortages.push_back(room.shortage());
      if (!granted) continue;
      const Profile& whole = solo_of(id).profile;
      running.push_back(id);
      residents.push_back({&whole, Profile(kernel, *granted),
                           Energy(whole.work(), kernel.tensor_activity, machine_.power),
                           tasks_[id].priority});
      boost_hz = std::min(boost_hz, progress_[id].boost_hz);
    }
    if (running.empty()) {
      throw InputError("'" + tasks_[ready_.front()].name +
                       "' cannot fit beside the room it leaves");
    }

    const Pace pace = pace_of(residents, boost_hz, cap_watts_, machine_);
    const auto rate = [&](std::size_t i) {  // the share of kernel i done per second
      return std::min(pace.shares[i].speed / residents[i].seconds(pace.clock_hz),
                      1 / solo_of(running[i]).point.seconds);
    };
    double seconds = host_seconds_left();
    for (std::size_t i = 0; i < running.size(); ++i) {
      seconds = std::min(seconds, progress_[running[i]].left / rate(i));
    }
    Amounts<Resource> utilisation;
    for (std::size_t place = 0, i = 0; place < ready_.size(); ++place) {
      const TaskId id = ready_[place];
      if (i == running.size() || running[i] != id) {
        timeline_.tasks[id].crowded[shortages[place]] += seconds;
        continue;
      }
      const double lost = seconds * (1 - rate(i) * solo_of(id).point.seconds);
      blame(id, lost, residents[i], pace.shares[i], pace.clock_hz, shortages[place]);
      utilisation += busy_seconds(solo_of(id).profile.work(), pace.clock_hz, machine_) * rate(i);
      advance(id, seconds * rate(i++));
    }
    pass(seconds, pace.clock_hz, pace.watts, utilisation);
  }

  /// Lack of SM room, a lower clock and a saturated resource each slow a kernel by some factor. The
  /// lost time is split among them in proportion to the logarithms of those factors.
  void blame(TaskId id, double lost, const Resident& resident, const Sharer& sharer,
             double clock_hz, Misfit shortage) {
    const OperatingPoint& solo = solo_of(id).point;
    const double cramped = resident.seconds(solo.clock_hz);
    const double by_room = std::log(cramped / solo.seconds);
    const double by_clock = std::max(0.0, std::log(resident.seconds(clock_hz) / cramped));
    const double by_share = -std::log(std::max(sharer.speed, kRounding));
    const double all = by_room + by_clock + by_share;
    if (all <= 0) return;
    TaskTimes& times = timeline_.tasks[id];
    times.crowded[shortage] += lost * by_room / all;
    times.lost[Limiter::power] += lost * by_clock / all;
    if (by_share > 0) times.lost[limiter_of(sharer.held_by)] += lost * by_share / all;
  }

  void retire() {
    ended_.clear();
    if (!on_host_.empty() && progress_[on_host_.front()].left <= kRounding) {
      ended_.push_back(on_host_.front());
      on_host_.erase(on_host_.begin());
    }
    std::erase_if(ready_, [&](TaskId id) {
      Progress& progress = progress_[id];
      if (progress.left > kRounding) return false;
      timeline_.kernels.push_back({id, kernel_of(id).name, progress.kernel_start, now_});
      progress.left = 1;
      progress.kernel_start = -1;
      if (++progress.kernel < tasks_[id].kernels.size()) return false;
      ended_.push_back(id);
      return true;
    });
    for (const TaskId ended : ended_) {
      timeline_.tasks[ended].end = now_;
      for (TaskId id = 0; id < tasks_.size(); ++id) {
        std::vector<TaskId>& waits_for = progress_[id].waits_for;
        if (std::erase(waits_for, ended) > 0 && waits_for.empty()) make_ready(id);
      }
    }
  }

  std::span<const Task> tasks_;
  const Machine& machine_;
  std::vector<Progress> progress_;
  std::vector<Solo> solos_;      ///< of every task's kernels
  std::vector<TaskId> ready_;    ///< in the order in which they take room
  std::vector<TaskId> on_host_;  ///< the ready tasks of the host, which is running the first
  std::vector<TaskId> ended_;
  double cap_watts_ = 0;
  double now_ = 0;
  Timeline timeline_;
};

}  // namespace

std::string_view TaskTimes::contended() const {
  const Limiter resource = lost.largest();
  const Misfit budget = crowded.largest();
  if (std::max(lost[resource], crowded[budget]) < kLeastLoss * alone.seconds) return {};
  return lost[resource] >= crowded[budget] ? name(resource) : name(budget);
}

double cache_share(const Timeline& timeline, const TaskTimes& task) {
  double all = 0;
  for (const Interval& interval : timeline.intervals) {
    const double overlap = std::min(interval.end, task.end) - std::max(interval.start, task.start);
    all += std::max(0.0, overlap) * interval.utilisation[Resource::dram];
  }
  return all > 0 ? std::max(task.alone.busy[Resource::dram] / all, kLeastCacheShare) : 1;
}

Timeline schedule(std::span<const Task> tasks, const Machine& machine, const RunConditions& run) {
  Prerequisites before = prerequisites(tasks);
  const std::vector<TaskId> order = running_order(tasks, before);
  Timeline timeline = Scheduler(tasks, std::move(before), machine, run).run();
  timeline.seconds += graph_launch_share(machine, run);
  timeline.joules += graph_launch_share(machine, run) * machine.power.idle_watts;
  std::vector<double> seconds;
  seconds.reserve(tasks.size());
  for (const TaskTimes& times : timeline.tasks) seconds.push_back(times.alone.seconds);
  timeline.critical_path = critical_path(tasks, order, seconds);
  for (const TaskId task : timeline.critical_path) timeline.critical_seconds += seconds[task];
  return timeline;
}

}  // namespace warpline
