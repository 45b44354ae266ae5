// What multiplying one tile asks of an SM, for each family of matrix instructions.
#pragma once

#include "hw/spec.hpp"
#include "models/data_type.hpp"
#include "sim/resource.hpp"

namespace warpline {

/// Tensor memory has this many lanes of 32-bit columns.
inline constexpr Count kTmemLanes = 128;

/// The type's tensor-core rate over BF16's; 0 if the tensor cores lack it, as they do FP32.
double tensor_ratio(const TensorSpec& tensor, DataType type);
bool supports(const GpuSpec& gpu, DataType type);

/// Where the type's products run, and `flop` of them in that resource's unit.
constexpr Resource pipe_of(DataType type) {
  return type == DataType::fp32 ? Resource::fma : Resource::tensor;
}
double pipe_work(double flop, const TensorSpec& tensor, DataType type);

/// Energy of a tensor cycle in this type, over BF16's.
double tensor_activity(const GpuSpec& gpu, DataType type);

/// One CTA's share of a product, in the instruction's own orientation, with both operands in
/// shared memory.
struct MmaTile {
  Count m = 0;
  Count n = 0;
  Count k = 0;
  Count warps = 0;      ///< that hold the accumulators, where those are registers
  bool paired = false;  ///< two CTAs issue together, and each stages half of the n side
  bool wide_fp4 = false;
};

/// The tile with its sides rounded up to whole instructions.
MmaTile padded(MmaTile tile, const TensorSpec& tensor, DataType type);

/// The multiplication and its operand reads. FP32 runs on the FMA pipe.
Demand mma_demand(const MmaTile& tile, const TensorSpec& tensor, DataType type);

}  // namespace warpline
