// What is said of a comparison, in the text and on the page alike.
#pragma once

#include "studies/compare/sensitivity.hpp"

namespace warpline::comparison {

/// value / other, such as "1.53x"; empty unless both are above zero.
std::string times(double value, double other);
/// The largest few limiters, as in "tensor 62%, dram 21%".
std::string limiter_shares(const Run& run);
/// The GPU with the --set values that it has, as in "h100 with sm.count=2x".
std::string describe_start(const Candidate& candidate);

/// How much of a profile is left out of the totals; empty if none is.
std::string unmodelled_sentence(const Mix& mix);
/// Empty unless the ranking comes from a sample.
std::string sample_sentence(const Sensitivity& ranking);

/// Caveats on prices and batch sizes, and the notes of the items that take most of the time.
Sentences comparison_notes(const Comparison& comparison);
/// Which measurements back the times and the speed-ups.
std::string comparison_evidence(const Comparison& comparison, bool has_sensitivity);

/// A profile's kernels that have no model, longest first.
Rows unmodelled_rows(const Mix& mix);
/// The rows that have a model, by their time on the first trial that has a total, longest first.
std::vector<std::size_t> longest_items(const Comparison& comparison);

}  // namespace warpline::comparison
