// The kernels that quantise a BF16 tensor for training's GEMMs.
#pragma once

#include "models/data_type.hpp"
#include "sim/kernel.hpp"
#include "workloads/kernels/rng/philox.hpp"

namespace warpline {

/// The axis that scale blocks run along, which must be the GEMM's reduction axis.
enum class Orientation : std::uint8_t { rows, columns, both };
const Choices& choices_of(Orientation);

enum class QuantizePart : std::uint8_t { all, amax, cast };
const Choices& choices_of(QuantizePart);

/// The quantisation of one rows x columns tensor.
struct Quantize {
  Count rows = 0;
  Count columns = 0;
  DataType dtype = DataType::nvfp4;
  Orientation orientation = Orientation::rows;
  bool square_blocks = false;  ///< 2D scales: 16x16 blocks instead of 1x16
  bool hadamard = false;       ///< first apply a random 16x16 Hadamard transform
  bool stochastic = false;
  Count rounds = 10;  ///< of Philox, for stochastic rounding
  bool fused = true;  ///< one kernel transforms, casts and swizzles
  QuantizePart part = QuantizePart::all;

  /// Throws InputError if a size is missing or too large, or the type has no such part.
  void check() const;
  /// Whether one scale covers the tensor, which takes a pass of its own to find.
  [[nodiscard]] bool has_tensor_scale() const {
    return dtype == DataType::nvfp4 || dtype == DataType::fp8;
  }
  [[nodiscard]] double input_bytes() const { return real(rows) * real(columns) * kHalfBytes; }
  /// The size of all copies, with their padded scales.
  [[nodiscard]] double output_bytes() const;

  static const Schema<Quantize>& schema();
};

/// Set-up times are in SM cycles, and `_instructions` are per element.
struct QuantizeRecipe {
  std::string name;
  bool builtin = false;
  Count threads = 0;
  Count tile = 0;
  double amax_setup = 0;
  double cast_setup = 0;
  double amax_instructions = 0;
  double hadamard_instructions = 0;
  double cast_instructions = 0;
  double fp4_instructions = 0;
  double square_instructions = 0;
  Count random_bits = 0;

  static const Schema<QuantizeRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("quantize"); }
  static QuantizeRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<QuantizeRecipe>(reference, gpu);
  }
};

/// Returns the index of the first kernel that casts, or else of the amax pass. `cold` is the share
/// of the input that comes from DRAM.
std::size_t add_quantize_kernels(Kernels& kernels, const Quantize& problem, double cold,
                                 const QuantizeRecipe& recipe, const RngRecipe& generator,
                                 const GpuSpec& gpu);

}  // namespace warpline
