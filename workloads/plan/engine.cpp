#include "workloads/plan/engine.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_engine_recipe_files();

const Schema<EngineRecipe>& EngineRecipe::schema() {
  using R = EngineRecipe;
  constexpr Rule kDelay = between(0, 10, Dimension::duration);
  static const auto schema =
      Schema<R>()
          .add("step", &R::step, "host time in a step that the GPU's work does not hide", kDelay)
          .add("request", &R::request, "the same, for each request of a replica's batch", kDelay)
          .add("memory_share", &R::memory_share, "share of dram.size that the engine takes",
               between(0.01, 1))
          .add("reserved", &R::reserved, "what graphs, activations and libraries take of that",
               between(0, 1e15, Dimension::bytes))
          .nest("routing.", &R::routing, RoutingRecipe::schema());
  return schema;
}

const RecipeFamily& EngineRecipe::family() {
  static const RecipeFamily family{"engine", Shelf("engine", builtin_engine_recipe_files())};
  return family;
}

}  // namespace warpline
