// Collects the notes of a plan's kernels for a study's answer.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// Each distinct note of the plan's operations, headed by the operations that it applies to. A note
/// is left out if those operations take under 5% of the plan's `seconds`.
std::vector<std::string> kernel_notes(const Plan& plan, double seconds, const Platform& platform);

/// The note without its digits and its leading list of operations, so that repeats compare equal.
std::string gist_of(std::string note);

}  // namespace warpline
