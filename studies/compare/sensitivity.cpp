#include "studies/compare/sensitivity.hpp"

#include <cmath>
#include <tuple>

#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "hw/contradictions.hpp"

namespace warpline::comparison {
namespace {

constexpr double kTenth = 0.1;
constexpr std::size_t kSampledAtOnce = 512;
/// A speed-up closer to 1 than this is rounding, or a solver's last iteration.
constexpr double kNoChange = 1e-7;

constexpr DesignValue capacity(std::string_view key) { return {key}; }
constexpr DesignValue burden(std::string_view key) { return {key, true}; }
constexpr DesignValue link(DesignValue value) { return {value.key, value.less_is_better, true}; }

/// Left out: efficiencies and costs, which describe how a part behaves; the shapes of the matrix
/// instructions; reference clocks; and l2.sm_bandwidth and launch.sm_cta, whose totals are here.
constexpr auto kDesignValues = std::to_array<DesignValue>({
    capacity("clock.max"),
    capacity("sm.count"),
    capacity("tensor.rate"),
    capacity("dram.bandwidth"),
    capacity("power.limit"),
    capacity("tensor.tf32_ratio"),
    capacity("tensor.fp8_ratio"),
    capacity("tensor.fp4_ratio"),
    capacity("tensor.int8_ratio"),
    burden("tensor.latency"),
    capacity("sm.max_cluster"),
    capacity("sm.max_ctas"),
    capacity("sm.max_threads"),
    capacity("sm.registers"),
    capacity("sm.thread_registers"),
    capacity("sm.register_bandwidth"),
    capacity("sm.issue_rate"),
    capacity("sm.fma_rate"),
    capacity("sm.alu_rate"),
    capacity("sm.imul_rate"),
    capacity("sm.exp_rate"),
    capacity("smem.size"),
    capacity("smem.bandwidth"),
    burden("smem.copy_latency"),
    capacity("tmem.size"),
    capacity("tmem.bandwidth"),
    capacity("l2.size"),
    capacity("l2.bandwidth"),
    capacity("l2.port_bandwidth"),
    capacity("l2.port_write_bandwidth"),
    burden("l2.latency"),
    capacity("dram.size"),
    burden("dram.latency"),
    burden("launch.kernel"),
    burden("launch.cta"),
    burden("launch.graph"),
    capacity("power.burst"),
    burden("power.idle"),
    burden("power.tensor_energy"),
    burden("power.instruction_energy"),
    burden("power.smem_energy"),
    burden("power.l2_energy"),
    burden("power.dram_energy"),
    link(capacity("nvlink.bandwidth")),
    link(capacity("nvlink.domain")),
    link(burden("nvlink.latency")),
    link(capacity("network.bandwidth")),
    link(burden("network.latency")),
    link(capacity("pcie.bandwidth")),
    link(capacity("pcie.domain")),
    link(burden("pcie.latency")),
});

/// A job that is solved again. Its weight includes that of the jobs that it stands for.
struct Pick {
  std::size_t job = 0;
  double weight = 0;
};

/// Samples jobs in proportion to their time. Jobs longer than the sampling stride are always taken,
/// with their own weight. The rest are sorted by operation and limiter, and picked at equal steps
/// of cumulative time.
std::vector<Pick> sample_by_time(std::vector<Pick> all, const Mix& mix, const Trial& trial,
                                 std::size_t size) {
  if (all.size() <= size) return all;
  const auto seconds = [&](const Pick& pick) { return pick.weight * trial.runs[pick.job].seconds; };
  std::ranges::stable_sort(all, std::greater(), seconds);
  std::vector<double> tails(all.size() + 1);
  for (std::size_t i = all.size(); i-- > 0;) tails[i] = tails[i + 1] + seconds(all[i]);
  std::size_t certain = 0;
  const auto stride = [&] { return tails[certain] / static_cast<double>(size - certain); };
  while (certain + 1 < size && seconds(all[certain]) >= stride()) ++certain;

  const std::span<Pick> rest = std::span(all).subspan(certain);
  std::ranges::stable_sort(rest, {}, [&](const Pick& pick) {
    const Run& run = trial.runs[pick.job];
    const Limiter limiter = run.limiters.largest();
    return std::tuple(mix.jobs[pick.job].op, limiter, run.limiters[limiter] / run.seconds);
  });
  std::vector<Pick> picks(all.begin(), all.begin() + static_cast<Count>(certain));
  double covered = stride() / 2;
  for (const Pick& pick : rest) {
    covered += seconds(pick);
    if (covered < stride() || seconds(pick) == 0) continue;
    covered -= stride();
    picks.push_back({pick.job, stride() / trial.runs[pick.job].seconds});
  }
  return picks;
}

bool is_whole_number(const FieldInfo& field) {
  return field.kind == Kind::count && field.rule.unit == Dimension::none;
}

/// One value moved one way, and the weighted sums that follow.
struct Probe {
  DesignValue value;
  Platform::Key key;
  double direction = 1;
  Run sum;

  /// A count moves by at least one. Throws InputError if there could be no such GPU.
  [[nodiscard]] Platform applied_to(const Platform& from) const {
    const double before = as_number(from.get(key));
    double after = before * (1 + direction * kTenth);
    if (key.field->kind == Kind::count) after = std::round(after);
    if (is_whole_number(*key.field) && after == before) after += direction;
    Platform platform = from;
    platform.set(key, key.field->from_number(after, fmt::format("{:g}", after)));
    refuse_impossible(platform.gpu(), GpuSpec{});
    return platform;
  }
};

void add_to(Run& sum, const Run& run, double weight) {
  sum.seconds += weight * run.seconds;
  sum.joules += weight * run.joules;
  sum.gpu_seconds += weight * run.gpu_seconds;
}

/// Adds the picks to each probe's sum. If a row has hardware cells, the probe changes that row's
/// own value.
void run_probes(std::span<Probe> probes, std::span<const Pick> picks, std::span<const Work> works,
                const Mix& mix, const Trial& trial, const Workers& workers) {
  workers.run(probes.size(), [&](std::size_t place) {
    Probe& probe = probes[place];
    const Platform* unmoved = nullptr;
    std::optional<Platform> moved;
    for (std::size_t i = 0; i < picks.size() && probe.sum.error.empty(); ++i) {
      InterruptCheck::poll();
      const auto [job, weight] = picks[i];
      const Work& work = works[i];
      const Run& before = trial.runs[job];
      if (probe.value.is_link && work.op->is_kernel && before.gpus == 1 && !work.bound.beside) {
        add_to(probe.sum, before, weight);
        continue;
      }
      try {
        if (std::exchange(unmoved, work.bound.platform.get()) != work.bound.platform.get())
          moved = probe.applied_to(*unmoved);
      } catch (const InputError& error) {
        probe.sum.error = error.what();
        return;
      }
      Run run = run_on(*moved, work);
      refuse_new_misfit(run, before);
      add_to(probe.sum, run, weight);
      if (run.error.empty()) continue;
      const std::size_t row = mix.jobs[job].row;
      probe.sum.error =
          fmt::format("cannot run item {} ({}): {}", row + 1, mix.label(row), run.error);
    }
  });
}

double ratio_of(double value, double other) {
  return std::abs(value - other) <= kNoChange * other ? 1 : value / other;
}

Step step_of(const Probe& probe, const Platform& platform, const Run& before) {
  const FieldInfo& field = *probe.key.field;
  Step step{.error = probe.sum.error};
  try {
    const Value after = probe.applied_to(platform).get(probe.key);
    step.value = field.format(after);
    step.share = as_number(after) / as_number(platform.get(probe.key)) - 1;
  } catch (const InputError& error) {
    return {.error = error.what()};
  }
  step.change = fmt::format(
      "{}={}", probe.key.name,
      is_whole_number(field) ? step.value : fmt::format("{:g}x", 1 + probe.direction * kTenth));
  if (!step.error.empty()) return step;
  step.speedup = ratio_of(before.seconds, probe.sum.seconds);
  step.energy_ratio = ratio_of(probe.sum.joules, before.joules);
  step.gpu_time_ratio = ratio_of(probe.sum.gpu_seconds, before.gpu_seconds);
  return step;
}

/// Two probes for each value that the GPU has: 10% better, and then 10% worse.
std::vector<Probe> probes_for(const Platform& platform) {
  std::vector<Probe> probes;
  for (const DesignValue& value : kDesignValues) {
    const Platform::Key key = platform.key(value.key);
    const bool lacks_link =
        value.is_link && as_number(platform.get(platform.key(fmt::format(
                             "{}.bandwidth", value.key.substr(0, value.key.find('.')))))) == 0;
    if (lacks_link || as_number(platform.get(key)) == 0) continue;
    const double better = value.less_is_better ? -1 : 1;
    probes.push_back({value, key, better});
    probes.push_back({value, key, -better});
  }
  return probes;
}

}  // namespace

std::span<const DesignValue> design_values() { return kDesignValues; }

Sensitivity sensitivity_of(const Mix& mix, const Trial& trial, std::size_t sample_size,
                           const Workers& workers) {
  std::vector<Pick> all;
  for (std::size_t job = 0; job < mix.jobs.size(); ++job) {
    if (mix.jobs[job].weight > 0) all.push_back({job, mix.jobs[job].weight});
  }
  const std::vector<Pick> picks = sample_by_time(all, mix, trial, sample_size);
  const Platform& platform = *trial.candidate.platform;
  std::vector<Probe> probes = probes_for(platform);
  CandidateReader reader(mix, trial.candidate);
  Run before;
  for (std::size_t first = 0; first < picks.size(); first += kSampledAtOnce) {
    const auto some =
        std::span(picks).subspan(first, std::min(kSampledAtOnce, picks.size() - first));
    std::vector<Work> works;
    for (const auto& [job, weight] : some) {
      works.push_back(reader.read(job));
      add_to(before, trial.runs[job], weight);
    }
    const Workers batch{workers.threads, [&](Count done, Count total) {
                          workers.progress(
                              static_cast<Count>(first) * total + done * std::ssize(some),
                              std::ssize(picks) * total);
                        }};
    run_probes(probes, some, works, mix, trial, batch);
  }

  Sensitivity sensitivity{&trial, {}, picks.size(), all.size()};
  for (std::size_t i = 0; i < probes.size(); i += 2) {
    const Platform::Key& key = probes[i].key;
    sensitivity.effects.push_back({probes[i].value.key, key.field->format(platform.get(key)),
                                   step_of(probes[i], platform, before),
                                   step_of(probes[i + 1], platform, before)});
  }
  std::ranges::stable_sort(sensitivity.effects, std::greater(), [](const Effect& effect) {
    return std::tuple(effect.better.error.empty(), effect.better.speedup,
                      effect.worse.error.empty() ? -effect.worse.speedup : 0);
  });
  return sensitivity;
}

}  // namespace warpline::comparison
