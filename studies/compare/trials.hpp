// A mix, run on the base and on each candidate.
#pragma once

#include "base/workers.hpp"
#include "studies/compare/candidate.hpp"

namespace warpline::comparison {

struct Trial {
  Candidate candidate;
  std::vector<Run> runs;  ///< one for each job of the mix
  /// The weighted sum of `runs`. If a job with a weight cannot run, only `error` is set.
  Run total;
};

struct Comparison {
  Mix mix;
  std::vector<Trial> trials;  ///< the base is first
  Sentences warnings;

  [[nodiscard]] const Trial& base() const { return trials.front(); }
};

/// Throws InputError for a row that is wrong on any hardware, unless it comes from a profile.
Comparison run_trials(Mix mix, std::vector<Candidate> candidates, const Workers& workers);

/// Turns `run` into an error if it exceeds the GPU's memory, unless it also does on the base.
void refuse_new_misfit(Run& run, const Run& on_base);

/// The speed-up of a whole profile, if the share of its time that has no model does not change.
inline double whole_speedup(double speedup, double unmodelled_share) {
  return 1 / (unmodelled_share + (1 - unmodelled_share) / speedup);
}

}  // namespace warpline::comparison
