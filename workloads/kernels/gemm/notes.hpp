// What the reader of a GEMM's time should also know.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// Why the GEMM is slower than one might expect. A whole model passes these on.
std::vector<std::string> gemm_speed_notes(const Case& item, const Lowered& lowered,
                                          const Platform& platform);

/// Those, and what the measurements do not back.
std::vector<std::string> gemm_notes(const Case& item, const Lowered& lowered,
                                    const Platform& platform);

}  // namespace warpline
