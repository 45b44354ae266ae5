// How a framework builds its memory-bound kernels.
#pragma once

#include "workloads/kernels/tensor/vocabulary.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

/// Delays are in SM cycles, and `_instructions` count one thread's instructions.
struct TensorRecipe {
  std::string name;
  bool builtin = false;
  Count threads = 0;                 ///< in a CTA of an elementwise kernel
  Count vector = 0;                  ///< elements for each thread of a vectorised one
  double thread_instructions = 0;    ///< to start and end
  double access_instructions = 0;    ///< to address, move and convert one element
  double cast_instructions = 0;      ///< more, where an element's type is found at run time
  double stride_instructions = 0;    ///< to divide an index by one dim, with a prepared divisor
  double division_instructions = 0;  ///< the same, with a plain division
  double instruction_delay = 0;      ///< between two instructions of a warp
  double cta_delay = 0;              ///< from a CTA's last store to the next one's start
  double reduction = 0;              ///< delay of a sum over a CTA
  double load_ratio = 1;             ///< a CTA's wait for its loads, relative to one idle load
  Amounts<Functor> instructions;     ///< for an element

  static const Schema<TensorRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("tensor"); }
  static TensorRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<TensorRecipe>(reference, gpu);
  }
};

inline constexpr std::string_view kUsualTensorRecipe = "pytorch";

}  // namespace warpline
