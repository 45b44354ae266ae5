// Turns a described kernel into demand.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// The `impl` that a described kernel's results report.
inline constexpr std::string_view kOwnImpl = "custom";

/// Throws an InputError that gives the line at fault, and the values that it read.
void lower_user_kernel(const UserKernel& kernel, Count replay_copies, const Platform& platform,
                       Lowered& lowered);

}  // namespace warpline
