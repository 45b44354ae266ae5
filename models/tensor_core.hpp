// What multiplying one tile asks of an SM, for each family of matrix instructions.
#pragma once

#include <span>
#include <string>

#include "hw/spec.hpp"
#include "models/data_type.hpp"
#include "sim/resource.hpp"

namespace warpline {

/// Tensor memory has this many lanes of 32-bit columns.
inline constexpr Count kTmemLanes = 128;

/// The type's tensor-core rate relative to BF16; 0 if tensor cores cannot run it (FP32, say).
double tensor_ratio(const TensorSpec& tensor, DataType type);
bool supports(const GpuSpec& gpu, DataType type);
/// The names of the `types` that the GPU supports, for a message; "none" if there are none.
std::string supported_among(std::span<const DataType> types, const GpuSpec& gpu);

/// The pipe that runs the type's GEMMs. pipe_work() converts FLOP to that pipe's unit.
constexpr Resource pipe_of(DataType type) {
  return type == DataType::fp32 ? Resource::fma : Resource::tensor;
}
double pipe_work(double flop, const TensorSpec& tensor, DataType type);

/// Energy of a tensor cycle in this type, over BF16's.
double tensor_activity(const GpuSpec& gpu, DataType type);

/// The spec with mma.sync's instruction kind and shape, for mma.sync kernels on a GPU of any
/// family.
TensorSpec sync_view(TensorSpec tensor);

/// One CTA's share of a GEMM, in the instruction's own orientation.
struct MmaTile {
  Count m = 0;
  Count n = 0;
  Count k = 0;
  Count warps = 0;      ///< warps that hold accumulators in registers
  bool paired = false;  ///< two CTAs issue together, and each stages half of the n side
  bool wide_fp4 = false;
  bool a_in_smem = true;   ///< false: A is in registers or TMEM; B is always in SMEM
  bool rows_only = false;  ///< with mma.sync, warps split the rows alone, and each reads all of B
};

/// The tile with its sides rounded up to whole instructions.
MmaTile padded(MmaTile tile, const TensorSpec& tensor, DataType type);

/// The multiplication and its operand reads. FP32 runs on the FMA pipe.
Demand mma_demand(const MmaTile& tile, const TensorSpec& tensor, DataType type);

}  // namespace warpline
