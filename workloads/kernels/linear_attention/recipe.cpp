#include "workloads/kernels/linear_attention/recipe.hpp"

namespace warpline {

const Schema<LinearAttentionRecipe>& LinearAttentionRecipe::schema() {
  using R = LinearAttentionRecipe;
  constexpr Rule kSide = between(8, 1024);
  static const auto schema =
      Schema<R>()
          .add("types", &R::types, "types of input that the library has kernels for")
          .add("fused", &R::fused,
               "one kernel keeps the state on chip; the library has no decode or backward kernel")
          .add("chunk", &R::chunk, "tokens of a chunk", required(kSide))
          .nest("walk.", &R::walk, ChunkWalkRecipe::schema())
          .add("state_columns", &R::state_columns,
               "value columns of a CTA that passes the state on", kSide)
          .add("output_columns", &R::output_columns, "value columns of a CTA that makes the output",
               kSide)
          .add("solve_row", &R::solve_row, "delay for each row of a chunk's triangular system",
               kCycles)

          .nest("tiles.", &R::tiles, TileKernelRecipe::schema())
          .nest("update.", &R::update, StateUpdateRecipe::schema());
  return schema;
}

}  // namespace warpline
