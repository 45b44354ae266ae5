// Kernels that stream through memory with plain loads and stores.
#pragma once

#include <string_view>

#include "models/memory.hpp"
#include "models/sm.hpp"
#include "sim/kernel.hpp"

namespace warpline {

/// One pass over the data, by the whole grid.
struct StreamPass {
  std::string_view name;
  double trips = 1;  ///< loads that a thread waits for, one after another
  double read_bytes = 0;
  double read_miss = 0;  ///< the share of reads that go to DRAM
  double write_bytes = 0;
  double write_miss = 0;
  Instructions arithmetic;
  double serial_cycles = 0;  ///< cycles of dependent instructions after each load
};

/// Starts a kernel whose threads hold so few registers that they can fill an SM.
Kernel& add_stream_kernel(Kernels& kernels, std::string_view name, Count ctas, Count threads);

/// Appends the pass as a phase.
void add_pass(Kernel& kernel, const StreamPass& pass, const L2Spec& l2);

}  // namespace warpline
