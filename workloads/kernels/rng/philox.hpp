// What Philox4x32 and a dropout mask cost, in instructions.
#pragma once

#include <string>

#include "models/sm.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

inline constexpr double kBitsInByte = 8;

/// The generator, as the user states it.
struct Philox {
  Count rounds = 7;
  Count bits = 32;  ///< spent on each element

  /// Throws InputError.
  void check() const;
  static const Schema<Philox>& schema();
};

/// The dropout mask kernel. Every double counts thread instructions.
struct RngRecipe {
  std::string name;
  bool builtin = false;
  Count threads = 0;
  Count thread_registers = 0;
  Count words = 0;        ///< 32-bit mask words per thread
  Count tile = 0;         ///< side of the squares that masking can skip
  double multiplies = 0;  ///< per Philox round
  double xors = 0;
  double hoisted_multiplies = 0;  ///< per call, moved out of the loop
  double hoisted_xors = 0;
  double keep_instructions = 0;
  double pack_instructions = 0;
  double extract_16 = 0;       ///< to extract a 16-bit sample
  double extract_8 = 0;        ///< to extract an 8-bit sample
  double word_multiplies = 0;  ///< each `word_` cost is per mask word
  double word_alu = 0;
  double word_other = 0;
  Count fused_registers = 0;      ///< per softmax thread, with fused dropout
  double apply_instructions = 0;  ///< to apply a stored bit to a score

  /// Instructions per element for the generator alone.
  [[nodiscard]] Instructions generate(const Philox& philox) const;
  /// Instructions per element, up to the decision to keep or drop it.
  [[nodiscard]] Instructions draw(const Philox& philox) const;
  /// Instructions per element of a stored mask: draw(), plus packing and writing the word.
  [[nodiscard]] Instructions mask(const Philox& philox) const;

  static const Schema<RngRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("rng"); }
  static RngRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<RngRecipe>(reference, gpu);
  }
};

}  // namespace warpline
