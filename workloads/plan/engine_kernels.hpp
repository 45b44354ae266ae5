// The passes that give an inference plan the kernels that a tuned engine runs on a GPU.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// Libraries that the user or the engine's recipe names.
struct NamedKernels {
  std::string experts;
  std::string fp8_gemm;  ///< for the GEMMs in `fp8` that have none yet
};

/// Picks the library of each collective, scan and MoE layer. Weights of a type that the GPU lacks
/// stay packed and are dequantised in the kernel, with a warning. Throws an InputError that names
/// any operation that no kernel can run.
void use_engine_kernels(Plan& plan, const Platform& platform, const NamedKernels& named = {});

/// Hides `share` of each launch behind the previous kernel, on GPUs with programmatic dependent
/// launch. Call it after any pass that adds nodes.
void add_dependent_launch(Plan& plan, double share, const Platform& platform);

}  // namespace warpline
