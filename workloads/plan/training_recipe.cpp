#include "workloads/plan/training_recipe.hpp"

namespace warpline {

const Schema<TrainingRecipe>& TrainingRecipe::schema() {
  using R = TrainingRecipe;
  static const auto schema =
      Schema<R>()
          .add("hadamard", &R::hadamard, "FP4: transform the inputs of weight gradients")
          .add("square_weights", &R::square_weights, "FP4: weights have 2D scales")
          .add("stochastic", &R::stochastic, "FP4: gradients round at random")
          .add("rounds", &R::rounds, "rounds of Philox4x32 for stochastic rounding",
               between(1, 1000))
          .add("fused", &R::fused,
               "one kernel transforms, casts both copies and swizzles the scales");
  return schema;
}

}  // namespace warpline
