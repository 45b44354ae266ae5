#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// Describes the tile and the waves of an operation whose main kernel is a GEMM.
std::string describe_tiles(const Lowered& lowered, const Machine& machine);

}  // namespace warpline
