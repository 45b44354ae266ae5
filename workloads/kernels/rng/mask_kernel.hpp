// The kernel that writes attention's dropout mask, one bit for each score.
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/rng/philox.hpp"

namespace warpline {

/// The dropout mask for an attention call with these sizes.
struct Rng {
  Count batch = 1;
  Count q_len = 0;
  Count kv_len = 0;
  Count heads = 0;
  bool causal = false;
  Count window = 0;
  Philox philox;
};

/// Counts the elements of every tile that is not wholly masked out. Throws InputError.
double mask_elements(const Rng& problem, const RngRecipe& recipe);

/// `cold` is the share of the mask that reaches DRAM.
void add_mask_kernel(Kernels& kernels, double elements, const Philox& philox, double cold,
                     const RngRecipe& recipe, const GpuSpec& gpu);

}  // namespace warpline
