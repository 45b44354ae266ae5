// What a study passes on of its kernels' notes.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// The notes of the plan's operations, each once, with the operations that it is about. A note is
/// left out if those take under a twentieth of the plan's `seconds`.
std::vector<std::string> kernel_notes(const Plan& plan, double seconds, const Platform& platform);

}  // namespace warpline
