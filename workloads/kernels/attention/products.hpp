// Attention's matrix products. In FP32 they still run on the tensor cores.
#pragma once

#include "models/sm.hpp"
#include "models/tensor_core.hpp"

namespace warpline {

constexpr DataType tensor_core_type(DataType type) {
  return type == DataType::fp32 ? DataType::tf32 : type;
}

/// As mma_demand(). An FP32 operand is split into a large and a small TF32 part, and three of the
/// four products of the parts are summed (CUTLASS's 3xTF32).
inline Demand product_demand(const MmaTile& tile, const TensorSpec& tensor, DataType type) {
  Demand work = mma_demand(tile, tensor, tensor_core_type(type));
  if (type != DataType::fp32) return work;
  for (const Resource resource : {Resource::tensor, Resource::issue, Resource::registers})
    work[resource] *= 3;
  const double loaded = work[Resource::smem] / kFloatBytes;
  return work + demand_of({.fma = loaded, .alu = 2 * loaded});
}

}  // namespace warpline
