// The error and the time of one GEMM in each number format, and with each part of the FP4 training
// recipe.
#pragma once

#include "workloads/numerics/emulation.hpp"
#include "workloads/plan/schedule.hpp"

namespace warpline {

struct NumericsRequest {
  std::string tensor = "gaussian";   ///< a distribution's name, or a .npy file
  std::string weights = "gaussian";  ///< a distribution's name, or a .npy file
  Count rows = 0;                    ///< of the tensor
  Count columns = 0;                 ///< of both operands
  Count features = 0;                ///< rows of the weights
  double freedom = 3;                ///< degrees of freedom of the heavy-tailed distribution
  Count seed = 0;
  std::vector<DataType> dtype;  ///< the types to try; empty for all

  static const Schema<NumericsRequest>& schema();
};

/// How a product's two operands are quantised.
struct ProductRecipe {
  std::string name;
  Quantizer tensor;
  Quantizer weights;
};

struct RecipeScore {
  ProductRecipe recipe;
  Distortion tensor;
  double underflow = 0;
  double saturation = 0;
  Distortion product;
  /// Of both operands' casts, and of the product; unset if the GPU lacks the type.
  std::optional<double> quantize_seconds;
  std::optional<double> gemm_seconds;
  Cost cost;  ///< of the casts and the GEMM together
};

struct NumericsStudy {
  Count rows = 0;
  Count columns = 0;
  Count features = 0;
  /// Non-finite elements of both operands. They are treated as zeros.
  Count nans = 0;
  Count infinities = 0;
  std::vector<RecipeScore> scores;
};

/// Scores the GEMM tensor[rows, columns] x weights[features, columns]^T. Throws InputError.
NumericsStudy study_numerics(const NumericsRequest& request, const Platform& platform);

}  // namespace warpline
