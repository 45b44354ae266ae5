#include "studies/compare/trials.hpp"

#include <deque>
#include <set>

#include <fmt/core.h>

#include "base/interrupt.hpp"

namespace warpline::comparison {
namespace {

constexpr std::size_t kJobsAtOnce = 4096;
constexpr std::size_t kMostReasons = 3;
constexpr std::size_t kMostWarnings = 20;

/// Every row has already been read for the base. So if reading one fails here, it is recorded as a
/// job that this candidate cannot run.
std::vector<Run> run_jobs(const Mix& mix, const Candidate& candidate, const Workers& workers) {
  std::vector<Run> runs(mix.jobs.size());
  CandidateReader reader(mix, candidate);
  for (std::size_t first = 0; first < runs.size(); first += kJobsAtOnce) {
    std::vector<Work> works(std::min(kJobsAtOnce, runs.size() - first));
    for (std::size_t i = 0; i < works.size(); ++i) {
      try {
        works[i] = reader.read(first + i);
      } catch (const InputError& error) {
        runs[first + i].error = error.what();
      }
    }
    workers.run(works.size(), [&](std::size_t i) {
      if (works[i].op != nullptr) runs[first + i] = run_on(*works[i].bound.platform, works[i]);
    });
  }
  return runs;
}

/// Tells a row that is wrong in itself from one that the base's hardware cannot run.
class SecondOpinion {
 public:
  SecondOpinion(const Mix& mix, const Candidate& base) {
    for (const std::string_view name : gpu_shelf().names()) {
      if (name == base.platform->name()) continue;
      gpus_.push_back({.start = {std::string(name), base.start.parameters}});
      readers_.emplace_back(mix, gpus_.back());
    }
  }

  /// True if no other built-in GPU can run the job, and at least one fails with the same `reason`.
  bool is_wrong_anywhere(std::size_t job, const std::string& reason) {
    bool is_repeated = false;
    for (CandidateReader& reader : readers_) {
      InterruptCheck::poll();
      try {
        const Work work = reader.read(job);
        const std::string error = run_on(*work.bound.platform, work).error;
        if (error.empty()) return false;
        is_repeated = is_repeated || error == reason;
      } catch (const InputError&) {  // it names a recipe that this GPU lacks
      }
    }
    return is_repeated;
  }

 private:
  std::deque<Candidate> gpus_;
  std::vector<CandidateReader> readers_;
};

/// Throws for a row that is wrong on any hardware. In a profile, such a row counts as not modelled
/// instead, as in `predict`.
void screen_wrong_rows(Comparison& comparison) {
  Mix& mix = comparison.mix;
  SecondOpinion opinion(mix, comparison.base().candidate);
  std::vector<bool> is_refused(mix.jobs.size());
  for (std::size_t job = 0; job < mix.jobs.size(); ++job) {
    const std::string& reason = comparison.base().runs[job].error;
    const auto runs_it = [&](const Trial& trial) { return trial.runs[job].error.empty(); };
    if (std::ranges::any_of(comparison.trials, runs_it) || !opinion.is_wrong_anywhere(job, reason))
      continue;
    const std::string place = mix.place(mix.jobs[job].row);
    if (!mix.is_profile) throw InputError(fmt::format("{}: {}", place, reason));
    comparison.warnings.push_back(fmt::format("{}: not modelled: {}", place, reason));
    is_refused[job] = true;
  }
  mix.unmodel(is_refused);
}

/// Why the trial cannot run some items: the first few reasons, each with its first item. Empty if
/// all can run.
std::string refusals_of(const Mix& mix, const Trial& trial) {
  struct Refusal {
    std::string_view reason;
    std::size_t first_row = 0;
    Count other_rows = 0;
  };
  std::vector<Refusal> refusals;
  Count unnamed = 0;
  for (std::size_t row = 0; row < mix.items.size(); ++row) {
    const Item& item = mix.items[row];
    if (!item.job || item.weight == 0 || trial.runs[*item.job].error.empty()) continue;
    const std::string_view reason = trial.runs[*item.job].error;
    if (const auto same = std::ranges::find(refusals, reason, &Refusal::reason);
        same != refusals.end()) {
      ++same->other_rows;
    } else if (refusals.size() < kMostReasons) {
      refusals.push_back({reason, row});
    } else {
      ++unnamed;
    }
  }
  Sentences parts;
  for (const auto& [reason, row, others] : refusals) {
    parts.push_back(fmt::format("item {} ({}){}: {}", row + 1, mix.label(row),
                                others > 0 ? fmt::format(" and {} more", others) : "", reason));
  }
  if (unnamed > 0) parts.push_back(counted(unnamed, "more item"));
  return parts.empty() ? "" : "cannot run " + join(parts, "; nor ");
}

Run total_of(const Mix& mix, const Trial& trial) {
  Run total{.error = refusals_of(mix, trial)};
  if (!total.error.empty()) return total;
  total.validated = mix.unmodelled_calls() == 0;
  for (std::size_t job = 0; job < mix.jobs.size(); ++job) {
    const double weight = mix.jobs[job].weight;
    const Run& run = trial.runs[job];
    if (weight == 0) continue;
    total.seconds += weight * run.seconds;
    total.joules += weight * run.joules;
    total.gpu_seconds += weight * run.gpu_seconds;
    total.limiters += run.limiters * weight;
    total.validated = total.validated && run.validated;
    if (total.misfit.empty()) total.misfit = run.misfit;
  }
  return total;
}

/// Each distinct warning once, labelled with the first row and candidate that give it.
Sentences warnings_of(const Comparison& comparison) {
  Sentences warnings;
  std::set<std::string> seen;
  for (const Trial& trial : comparison.trials) {
    for (std::size_t job = 0; job < trial.runs.size(); ++job) {
      const Run& run = trial.runs[job];
      Sentences texts = run.warnings;
      if (!run.misfit.empty()) texts.push_back("timed all the same, although " + run.misfit);
      for (const std::string& text : texts) {
        if (!seen.insert(text).second || seen.size() > kMostWarnings) continue;
        warnings.push_back(fmt::format("{}, on {}: {}",
                                       comparison.mix.place(comparison.mix.jobs[job].row),
                                       trial.candidate.name, text));
      }
    }
  }
  if (seen.size() > kMostWarnings)
    warnings.push_back("and " + counted(std::ssize(seen) - std::ssize(warnings), "more warning"));
  return warnings;
}

}  // namespace

void refuse_new_misfit(Run& run, const Run& on_base) {
  if (!run.misfit.empty() && on_base.misfit.empty()) run = Run{.error = run.misfit};
}

Comparison run_trials(Mix mix, std::vector<Candidate> candidates, const Workers& workers) {
  Comparison comparison{std::move(mix)};
  for (Candidate& candidate : candidates) {
    std::vector<Run> runs = run_jobs(comparison.mix, candidate, workers);
    Trial& trial = comparison.trials.emplace_back(Trial{std::move(candidate), std::move(runs)});
    for (std::size_t job = 0; job < trial.runs.size(); ++job)
      refuse_new_misfit(trial.runs[job], comparison.base().runs[job]);
  }
  screen_wrong_rows(comparison);
  for (Trial& trial : comparison.trials) trial.total = total_of(comparison.mix, trial);
  append(comparison.warnings, warnings_of(comparison));
  return comparison;
}

}  // namespace warpline::comparison
