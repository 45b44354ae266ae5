// The notes that accompany a GEMM's predicted time.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// Why the GEMM is slower than one might expect. Whole-model results include these notes too.
std::vector<std::string> gemm_speed_notes(const Case& item, const Lowered& lowered,
                                          const Platform& platform);

/// gemm_speed_notes(), plus notes on what no measurement backs.
std::vector<std::string> gemm_notes(const Case& item, const Lowered& lowered,
                                    const Platform& platform);

}  // namespace warpline
