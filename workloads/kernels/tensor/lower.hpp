// The kernels of each tensor function. Their grids and loops follow PyTorch's CUDA sources.
#pragma once

#include "workloads/kernels/tensor/operands.hpp"
#include "workloads/kernels/tensor/plain_kernel.hpp"

namespace warpline {

struct TensorContext : PlainContext {
  const TensorKernel& problem;
  const TensorShape& shape;
};

// In element_kernels.cpp.
void add_map_kernel(const TensorContext& context);
void add_concat_kernel(const TensorContext& context);
void add_indexing_kernel(const TensorContext& context);
void add_stencil_kernel(const TensorContext& context);
void add_foreach_kernels(const TensorContext& context);
void add_fused_kernel(const TensorContext& context);

// In row_kernels.cpp.
void add_reduce_kernel(const TensorContext& context);
void add_softmax_kernel(const TensorContext& context);
void add_row_norm_kernels(const TensorContext& context);
void add_group_norm_kernels(const TensorContext& context);
void add_batch_norm_kernels(const TensorContext& context);

}  // namespace warpline
