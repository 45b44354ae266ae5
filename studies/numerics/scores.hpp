// Formats and the recipe's parts side by side on one product: their error, and their time.
#pragma once

#include "workloads/numerics/emulation.hpp"
#include "workloads/platform.hpp"

namespace warpline {

/// Each field's meaning is in study.cpp.
struct NumericsRequest {
  std::string tensor = "gaussian";
  std::string weights = "gaussian";
  Count rows = 0;
  Count columns = 0;
  Count features = 0;
  double freedom = 3;
  Count seed = 0;
  std::vector<DataType> dtype;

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
};

struct NumericsStudy {
  Count rows = 0;
  Count columns = 0;
  Count features = 0;
  /// In both operands, which count as zeros.
  Count nans = 0;
  Count infinities = 0;
  std::vector<RecipeScore> scores;
};

/// Of tensor[rows, columns] x weights[features, columns]^T. Throws InputError.
NumericsStudy study_numerics(const NumericsRequest& request, const Platform& platform);

}  // namespace warpline
