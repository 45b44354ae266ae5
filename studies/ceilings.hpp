// The most that a GPU can do, by its datasheet and under a long load.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

struct Ceiling {
  std::string name;
  double datasheet = 0;         ///< FLOP/s or B/s; 0 if no datasheet gives it
  double sustained = 0;         ///< FLOP/s or B/s
  std::vector<DataType> types;  ///< the types that it bounds
};

/// One ceiling for each arithmetic precision that the GPU supports, slowest first. The sustained
/// rate is that of a large GEMM.
std::vector<Ceiling> compute_ceilings(const Platform& platform);

/// The ceilings of DRAM, L2 and shared memory (sustained at a large BF16 GEMM's clock).
std::vector<Ceiling> memory_ceilings(const Platform& platform);

}  // namespace warpline
