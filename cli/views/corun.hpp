#pragma once

#include "cli/views/rows.hpp"
#include "workloads/plan/corun.hpp"

namespace warpline {

/// What people are told under any such result.
inline constexpr std::string_view kInterferenceCaveat =
    "Measured error: none. How kernels slow each other follows from their demand, and has not been "
    "measured.\n";

/// A row for each operation: its time alone and with the others, and what it loses most to.
std::string corun_rows(const Corun& corun, Style style);

}  // namespace warpline
