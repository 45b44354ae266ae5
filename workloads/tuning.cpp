#include "workloads/tuning.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include <fmt/core.h>

#include "sim/occupancy.hpp"

namespace warpline {
namespace {

/// A candidate must win by this share of the time, so that ties keep the base GPU's mapping.
constexpr double kLeastGain = 1e-9;
/// Idle SMs seldom save more than this, so they are not tried with a mapping that is further
/// behind.
constexpr double kWithinReach = 1.15;

/// The counts of a GPU that software can leave partly unused. The SM count comes first.
constexpr auto kUsableCounts = std::to_array<Count& (*)(GpuSpec&)>({
    [](GpuSpec& gpu) -> Count& { return gpu.sm.count; },
    [](GpuSpec& gpu) -> Count& { return gpu.sm.max_ctas; },
    [](GpuSpec& gpu) -> Count& { return gpu.sm.max_threads; },
    [](GpuSpec& gpu) -> Count& { return gpu.sm.registers; },
    [](GpuSpec& gpu) -> Count& { return gpu.sm.thread_registers; },
    [](GpuSpec& gpu) -> Count& { return gpu.smem.size; },
    [](GpuSpec& gpu) -> Count& { return gpu.tmem.size; },
    [](GpuSpec& gpu) -> Count& { return gpu.nvlink.domain; },
    [](GpuSpec& gpu) -> Count& { return gpu.pcie.domain; },
});

/// How much of each of those counts a candidate uses.
using Usage = std::array<Count, kUsableCounts.size()>;

Usage whole_of(GpuSpec gpu) {
  Usage usage{};
  std::ranges::transform(kUsableCounts, usage.begin(), [&](auto count) { return count(gpu); });
  return usage;
}

Usage lesser(Usage usage, const Usage& other) {
  std::ranges::transform(usage, other, usage.begin(), std::ranges::min);
  return usage;
}

struct Candidate {
  KernelChoice choice;
  Usage usage{};
};

/// A rival for one of the experts' GEMMs takes the other's mapping from the best so far.
void complete_from(const KernelChoice& best, KernelChoice& rival) {
  auto* pair = std::get_if<ExpertMappings>(&rival);
  for (std::size_t i = 0; pair != nullptr && i < pair->size(); ++i) {
    if ((*pair)[i] == GemmMapping{}) (*pair)[i] = std::get<ExpertMappings>(best)[i];
  }
}

void lower_choice(const Case& item, const Platform& platform, KernelChoice& choice,
                  Lowered& lowered) {
  const Operation& operation = operation_of(item);
  lowered.kernels.truncate(0);
  if (operation.tuner.lower == nullptr) return operation.lower(item, platform, lowered);
  operation.tuner.lower(item, platform, choice, lowered);
}

/// Lowers the case for the part of the GPU that the candidate uses, and limits its kernels to that
/// part. Fills in whatever the candidate's choice left open.
void lower_candidate(const Case& item, const Platform& platform, Candidate& candidate,
                     Lowered& lowered) {
  const Usage whole = whole_of(platform.gpu());
  const Usage usage = lesser(candidate.usage, whole);
  if (usage == whole) return lower_choice(item, platform, candidate.choice, lowered);

  GpuSpec part = platform.gpu();
  for (std::size_t i = 0; i < usage.size(); ++i) kUsableCounts[i](part) = usage[i];
  const Platform smaller = platform.on(Hardware(part));
  lower_choice(item, smaller, candidate.choice, lowered);
  for (Kernel& kernel : lowered.kernels) {
    const Occupancy fit = occupancy(kernel, smaller.machine());
    if (fit.misfit != Misfit::none) throw InputError("the kernel does not fit");
    // A helper kernel has a grid of its own, so it holds back only if that is faster.
    const bool is_helper = kernel.name != lowered.kernels[lowered.main].name;
    const double unheld = is_helper ? tuning_seconds({&kernel, 1}, platform.machine()) : 0;
    kernel.most_sms = fit.sms;
    kernel.most_per_sm = fit.ctas_per_sm;
    if (is_helper && unheld < tuning_seconds({&kernel, 1}, platform.machine()))
      kernel.most_sms = kernel.most_per_sm = 0;
  }
}

/// Whether the GPUs differ in a value that the first ranking of mappings uses. If so, other
/// mappings may now lead.
bool ranks_differently(const GpuSpec& gpu, const GpuSpec& base) {
  const auto ranked_by = [](const GpuSpec& g) {
    return std::array{g.clock.max,        g.clock.tensor_share, g.tensor.rate, g.tensor.fp8_ratio,
                      g.tensor.fp4_ratio, g.tensor.int8_ratio,  g.sm.fma_rate, g.smem.bandwidth,
                      g.l2.bandwidth,     g.l2.port_bandwidth};
  };
  return ranked_by(gpu) != ranked_by(base) || whole_of(gpu) != whole_of(base);
}

class Retuner {
 public:
  Retuner(const Case& item, const Platform& platform, const RunConditions& run, Prediction& best)
      : item_(item),
        platform_(platform),
        run_(run),
        whole_(whole_of(platform.gpu())),
        best_(best) {}

  /// Leaves the winner's prediction in `best`. Throws InputError if the case cannot run.
  Candidate run() {  // NOLINT(misc-no-recursion): a GPU has at most two bases
    const std::optional<Candidate> anchor = tune_on_base();
    const bool takes_best = platform_.gpu().kernels.tuning == Tuning::best;
    // A library's fault is not carried over to a larger chip, where its rule picks another tile.
    is_screened_ = anchor && !takes_best &&
                   !(on_base_.lowered.spills && platform_.gpu().sm.count > base_->gpu().sm.count);
    if (anchor) {
      least_sms_ = anchor->usage[0];
      consider({anchor->choice, whole_}, false);
      if (const Usage as_base = lesser(anchor->usage, whole_); as_base != whole_)
        consider({anchor->choice, as_base}, false);
    }
    if (!has_winner()) take_library_choice();

    const bool wide = takes_best || (anchor && ranks_differently(platform_.gpu(), base_->gpu()));
    const bool may_idle = takes_best || (anchor && whole_ != whole_of(base_->gpu()));
    const KernelChoice first = winner_.choice;
    if (may_idle) consider_idling(first, best_.lowered);
    if (const auto rivals_of = operation_of(item_).tuner.rivals) {
      for (KernelChoice& rival : rivals_of(item_, platform_, first, wide)) {
        complete_from(winner_.choice, rival);
        const double seconds = consider({rival, whole_}, is_screened_);
        if (may_idle && seconds < kWithinReach * best_seconds_)
          consider_idling(rival, trial_.lowered);
      }
    }
    if (anchor) {
      consider_base_clock_and_cache(*anchor);
      best_.lowered.plain = on_base_.lowered.plain;
    }
    if (roofline_) best_.lowered.roofline = *roofline_;
    return winner_;
  }

 private:
  static constexpr double kUnable = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool has_winner() const { return best_seconds_ < kUnable; }

  /// Nothing if there is no base GPU, or the case cannot run on it.
  std::optional<Candidate> tune_on_base() {  // NOLINT(misc-no-recursion)
    if (platform_.base() == nullptr) return std::nullopt;
    base_ = platform_.on(*platform_.base());
    try {
      if (is_retuned(*base_)) return Retuner(item_, *base_, run_, on_base_).run();
      Candidate library{.usage = whole_of(base_->gpu())};
      lower_choice(item_, *base_, library.choice, on_base_.lowered);
      return library;
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  void take_library_choice() {
    winner_ = {.usage = whole_};
    lower_choice(item_, platform_, winner_.choice, best_.lowered);
    best_.estimate = solve(best_.lowered.kernels, platform_.machine(), run_);
    best_seconds_ = best_.estimate.seconds;
    roofline_ = best_.lowered.roofline;
  }

  /// Makes the candidate the winner. `trial_` must hold its prediction.
  void take_trial(const Candidate& candidate) {
    best_ = trial_;
    best_seconds_ = best_.estimate.seconds;
    winner_ = candidate;
  }

  double seconds_of(Candidate& candidate, const Platform& platform, Prediction& out) const {
    try {
      lower_candidate(item_, platform, candidate, out.lowered);
      out.estimate = solve(out.lowered.kernels, platform.machine(), run_);
      return out.estimate.seconds;
    } catch (const InputError&) {  // it does not fit this GPU
      return kUnable;
    }
  }

  double base_seconds() {
    if (on_base_.estimate.seconds == 0)
      on_base_.estimate = solve(on_base_.lowered.kernels, base_->machine(), run_);
    return on_base_.estimate.seconds;
  }

  /// A higher clock can make uneven CTAs finish further apart, and a larger L2 can lead a library
  /// to interleave too many heads. So the base GPU's clock and L2 size are tried too.
  void consider_base_clock_and_cache(const Candidate& anchor) {
    const GpuSpec& base = base_->gpu();
    const GpuSpec& gpu = platform_.gpu();
    const bool has_more = gpu.clock.max > base.clock.max || gpu.l2.size > base.l2.size;
    if (!has_more || best_seconds_ <= base_seconds()) return;
    Hardware held(gpu);
    held.machine.boost_hz = std::min(held.machine.boost_hz, base.clock.max);
    held.spec.l2.size = std::min(held.spec.l2.size, base.l2.size);
    Candidate candidate = anchor;
    if (seconds_of(candidate, platform_.on(held), trial_) < best_seconds_) take_trial(candidate);
  }

  /// Whether the base GPU would have gained from the candidate too.
  bool was_passed_over(Candidate candidate) {
    Prediction there;
    return seconds_of(candidate, *base_, there) < base_seconds() * (1 - kLeastGain);
  }

  /// Makes the candidate the winner if it is the fastest so far, and returns its time.
  double consider(Candidate candidate, bool screened) {
    const double seconds = seconds_of(candidate, platform_, trial_);
    if (!roofline_ && seconds < kUnable && candidate.usage == whole_)
      roofline_ = trial_.lowered.roofline;
    if (seconds >= best_seconds_ * (1 - kLeastGain)) return seconds;
    if (screened && was_passed_over(candidate)) return kUnable;
    take_trial(candidate);
    return seconds;
  }

  /// Fewer SMs can be faster if they make the waves even, or leave L2 fewer panels to hold.
  void consider_idling(const KernelChoice& choice, const Lowered& lowered) {
    Kernel main = lowered.kernels[lowered.main];
    main.most_sms = main.most_per_sm = 0;
    const Occupancy fit = occupancy(main, platform_.machine());
    const Count fewest_waves = ceil_div(main.ctas, fit.wave);
    const Count least = whole_[0] > least_sms_ ? least_sms_ : 1;
    Usage usage = whole_;
    for (const Count waves : {fewest_waves, fewest_waves + 1, fewest_waves + fewest_waves / 4,
                              fewest_waves + fewest_waves / 2}) {
      const Count even = round_up(ceil_div(main.ctas, waves * fit.ctas_per_sm), main.cluster);
      const Count sms = std::max(even, least);
      if (waves == 1 || sms >= usage[0]) continue;
      usage[0] = sms;
      if (consider({choice, usage}, is_screened_) > kWithinReach * best_seconds_) return;
    }
  }

  const Case& item_;
  const Platform& platform_;
  const RunConditions& run_;
  Usage whole_;
  std::optional<Platform> base_;
  Prediction on_base_;  ///< its estimate is worked out when first needed
  bool is_screened_ = false;
  Count least_sms_ = 1;               ///< that the base GPU's mapping uses
  std::optional<Roofline> roofline_;  ///< of the whole GPU, whatever the winner leaves idle
  Prediction trial_;
  Prediction& best_;
  double best_seconds_ = kUnable;
  Candidate winner_;
};

}  // namespace

void retune(const Case& item, const Platform& platform, const RunConditions& run,
            Prediction& best) {
  Retuner(item, platform, run, best).run();
}

void lower_tuned(const Case& item, const Platform& platform, const RunConditions& run,
                 Lowered& lowered) {
  if (!is_retuned(platform)) return operation_of(item).lower(item, platform, lowered);
  Prediction best;
  retune(item, platform, run, best);
  lowered = best.lowered;
}

Platform with_library_tuning(Platform platform) {
  platform.set(platform.key(kTuningKey), static_cast<Count>(Tuning::library));
  return platform;
}

std::vector<std::string> tuning_notes(const Case& item, const Prediction& prediction,
                                      const Platform& platform) {
  constexpr double kWorthNaming = 1.03;
  if (!is_retuned(platform)) return {};
  std::vector<std::string> notes;
  const Kernel& main = prediction.lowered.kernels[prediction.lowered.main];
  const Count sms = platform.gpu().sm.count;
  if (main.most_sms > 0 && main.most_sms < std::min(sms, main.ctas)) {
    notes.push_back(fmt::format("The kernel leaves {} of the {} SMs idle, which is faster here.",
                                sms - main.most_sms, sms));
  }
  double ratio = 1;
  try {
    ratio =
        predict(item, with_library_tuning(platform)).estimate.seconds / prediction.estimate.seconds;
  } catch (const InputError&) {  // only a retuned mapping fits
  }
  if (ratio > kWorthNaming) {
    notes.push_back(fmt::format(
        "The mapping is retuned for this hardware. With the library's unchanged rule (--set "
        "kernels.tuning=library) it takes {:.2f}x as long.",
        ratio));
  } else if (ratio < 1 / kWorthNaming) {
    notes.push_back(fmt::format(
        "The library's unchanged rule (--set kernels.tuning=library) would take {:.2f}x the time. "
        "Its mapping is not counted as the hardware's gain, since it is also faster on the base "
        "GPU.",
        ratio));
  }
  return notes;
}

}  // namespace warpline
