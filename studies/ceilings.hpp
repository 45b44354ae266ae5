// The most that a GPU can do, by its datasheet and under a long load.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

struct Ceiling {
  std::string name;
  double datasheet = 0;  ///< FLOP/s or B/s, as is the next; 0 if no datasheet gives it
  double sustained = 0;
  std::vector<DataType> types;  ///< that run under it
};

/// One for each rate that the GPU has, slowest first. The sustained rate is a large GEMM's.
std::vector<Ceiling> compute_ceilings(const Platform& platform);

/// Of DRAM, L2 and shared memory, which is sustained at that GEMM's clock in BF16.
std::vector<Ceiling> memory_ceilings(const Platform& platform);

}  // namespace warpline
