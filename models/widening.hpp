// The cost of dequantising weights that are stored in a narrower type than the tensor cores read.
// They stay packed in shared memory, and each warp widens in registers the ones that it multiplies.
// So a kernel pays again for every tile of rows.
#pragma once

#include "models/data_type.hpp"
#include "models/sm.hpp"

namespace warpline {

/// How a checkpoint holds a matrix.
struct StoredWeights {
  DataType type = DataType::int4;
  Count group = 0;           ///< integer weights along k that share a scale; 0 for a whole row
  bool zero_points = false;  ///< each such group also has a zero point

  bool operator==(const StoredWeights&) const = default;
};

/// Whether some kernel multiplies inputs of type `inputs` by weights of type `stored`: 16-bit
/// inputs by any 4-bit or 8-bit type, and 8-bit inputs by 4-bit weights.
bool can_widen(DataType stored, DataType inputs);

/// Whether the tensor cores read such weights as stored, with no instructions to widen them. Tensor
/// cores with block scales take MXFP4 weights with FP8 inputs, at the FP8 rate.
bool multiplies_as_stored(DataType stored, DataType inputs, const TensorSpec& tensor);

/// Thread instructions per weight. A group's scale is applied to each of its weights; a whole row's
/// scale is applied in the epilogue, and is not counted. can_widen() must hold.
Instructions widening_instructions(const StoredWeights& weights, DataType inputs);

}  // namespace warpline
