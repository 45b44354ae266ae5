// A row from a trace names the kernel that a library chose on the traced GPU. That choice may not
// suit another GPU.
#pragma once

#include "workloads/case_table.hpp"

namespace warpline {

/// The column with the GPU on which the row's tile and `impl` were chosen.
inline constexpr std::string_view kChosenOn = "chosen_on";

/// Lets the library choose again where that choice does not carry over: a GEMM's tile on a GPU with
/// other matrix instructions, and any kernel that the GPU cannot run. What flags give is kept.
void choose_again_if_needed(BoundCase& bound, std::string_view chosen_on,
                            const Overrides& overrides);

}  // namespace warpline
