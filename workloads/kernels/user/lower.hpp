// Turns a described kernel into demand.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// What stands for the library in a described kernel's rows.
inline constexpr std::string_view kOwnImpl = "custom";

/// Throws an InputError that gives the line at fault, and the values that it read.
void lower_user_kernel(const UserKernel& kernel, Count replay_copies, const Platform& platform,
                       Lowered& lowered);

}  // namespace warpline
