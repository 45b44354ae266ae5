// A described kernel's grid, and what each of its CTAs holds.
#pragma once

#include "workloads/kernels/user/description.hpp"

namespace warpline {

struct LaunchedRole {
  Count warps = 0;  ///< that run its steps
  double groups = 1;
};

struct LaunchedGrid {
  Count rows = 1;
  Count columns = 1;
  Count batches = 1;
  Count cluster_rows = 1;
  Count cluster_columns = 1;
  Count wave = 0;  ///< CTAs that run at once
  double band = 0;
  double drift = 0;
  std::array<LaunchedRole, kMostRoles> roles;

  [[nodiscard]] Count ctas() const { return rows * columns * batches; }
};

/// Fills in all of `kernel` except its phases. If the kernel does not fit, throws an InputError
/// that gives the line at fault.
LaunchedGrid place_described_kernel(Kernel& kernel, const KernelDescription& description,
                                    const Calculator& values, const Platform& platform);

}  // namespace warpline
