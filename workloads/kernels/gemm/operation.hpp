#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// GEMM's entry in the catalogue.
Operation gemm_operation();

}  // namespace warpline
