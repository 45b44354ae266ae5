#include "workloads/kernels/experts/gather_layer.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "workloads/kernels/experts/lower.hpp"

namespace warpline {

bool has_kernel(const ExpertsRecipe& recipe, const Experts& problem) {
  const DataType weights = weight_type(problem);
  if (!contains(recipe.types, problem.dtype)) return false;
  if (!recipe.gathers()) return weights == problem.dtype;
  const Count group = recipe.gather.integer_group;
  if (weights != problem.dtype && is_integer(weights) && group > 0 &&
      (problem.weight_group != group || problem.zero_points))
    return false;
  return std::ranges::any_of(recipe.gather.tiles, [&](const ExpertTile& tile) {
    return tile.dtype == problem.dtype && tile.weight_dtype == weights && !tile.tuned_only;
  });
}

GemmMapping mapping_of(const ExpertTile& tile) {
  return {tile.m, tile.n, tile.k, 1, tile.cluster_n, tile.stages, 1};
}

GatherLayer::GatherLayer(const Experts& completed, const ExpertsRecipe& library,
                         const GpuSpec& spec, const Machine& capacity, Count replay_copies)
    : problem(completed),
      recipe(library),
      gpu(spec),
      machine(capacity),
      hidden(problem.hidden),
      ffn(problem.ffn),
      pairs(problem.permute ? problem.tokens * problem.topk : problem.routed_tokens),
      buffer_rows(recipe.gather.foreign_rows == ForeignRows::skipped ? problem.routed_tokens
                                                                     : pairs),
      is_benchmark(replay_copies > 0 && !problem.tuned),
      gemms_(expert_gemms(problem)),
      rows_(gemms_[0]) {
  if (weight_type(problem) == DataType::mxfp4) {
    hidden = round_up(hidden, recipe.gather.mxfp4_hidden_step);
    ffn = round_up(ffn, recipe.gather.mxfp4_ffn_step);
  }
  const double widest = real(std::max(hidden, up_columns()));
  if (real(problem.tokens) * real(problem.topk) * widest > kMostElements) {
    throw InputError(fmt::format(
        "tokens '{}', topk '{}', hidden '{}' and ffn '{}' overflow: a buffer may have 2^48 "
        "elements at most",
        problem.tokens, problem.topk, problem.hidden, problem.ffn));
  }
  const double expert_bytes =
      real(up_columns()) * weight_row_bytes(hidden) + real(hidden) * weight_row_bytes(ffn);
  memory_bytes = real(problem.active_experts) * expert_bytes +
                 kHalfBytes * (2 * real(problem.tokens) * real(hidden) +
                               real(buffer_rows) * real(hidden + up_columns() + ffn));
  cold = cold_share(memory_bytes, replay_copies, gpu.l2);
}

double GatherLayer::promotion_cycles(bool tuned) const {
  if (problem.dtype != DataType::fp8_block) return 0;
  const ExpertGatherRecipe& gather = recipe.gather;
  return tuned && gather.tuned_promotion > 0 ? gather.tuned_promotion : gather.promotion;
}

double GatherLayer::input_row_bytes(Count depth) const {
  const Format& format = format_of(problem.dtype);
  const Count blocks = format.scale_block > 0 ? ceil_div(depth, format.scale_block) : 0;
  return real(depth) * format.element_bytes + real(blocks) * format.scale_bytes;
}

double GatherLayer::weight_row_bytes(Count depth) const {
  // INT8 products have a scale for each row. Groups belong to weights that are widened.
  const bool grouped = weight_type(problem) != problem.dtype;
  return stored_row_bytes(weight_type(problem), depth, grouped ? problem.weight_group : 0,
                          grouped && problem.zero_points);
}

const ExpertTile& GatherLayer::untuned_tile() const {
  const ExpertGatherRecipe& gather = recipe.gather;
  // The libraries count other GPUs' pairs too, so under expert parallelism they pick too large a
  // tile.
  const double load = real(pairs) / real(problem.local_experts);
  const Count tokens = std::min(problem.tokens, pairs);
  const ExpertTile* picked = nullptr;
  const ExpertTile* before = nullptr;
  for (const ExpertTile& tile : gather.tiles) {
    if (!has_types(tile) || tile.tuned_only) continue;
    before = picked;
    picked = &tile;
    const bool holds_load = gather.tile_fill == 0 || load <= gather.tile_fill * real(tile.m);
    if (holds_load && tokens <= or_else(tile.max_tokens, tokens)) break;
  }
  if (picked == nullptr) throw std::logic_error("the recipe has no tile for the layer's types");
  return gather.smaller_tile && before != nullptr ? *before : *picked;
}

std::vector<const ExpertTile*> GatherLayer::tuner_tiles() const {
  const Count mean = ceil_div(problem.routed_tokens, problem.active_experts);
  const Count most = problem.expert_tokens.empty() ? mean : std::ranges::max(problem.expert_tokens);
  // Take tile_m from one size below the first that holds the mean load, up to the first that holds
  // the largest load. If no size holds the mean load, take the two largest.
  Count from = 0;
  Count to = 0;
  for (const ExpertTile& tile : recipe.gather.tiles) {
    if (!has_types(tile) || tile.m == to || to >= most) continue;
    if (to < mean) from = to;
    to = tile.m;
  }
  std::vector<const ExpertTile*> tiles{&untuned_tile()};
  for (const ExpertTile& tile : recipe.gather.tiles) {
    if (has_types(tile) && tile.m >= from && tile.m <= to && &tile != tiles.front())
      tiles.push_back(&tile);
  }
  return tiles;
}

const ExpertTile* GatherLayer::tile_with(const GemmMapping& mapping) const {
  const auto found = std::ranges::find_if(recipe.gather.tiles, [&](const ExpertTile& tile) {
    return has_types(tile) && mapping_of(tile) == mapping;
  });
  return found != recipe.gather.tiles.end() ? &*found : nullptr;
}

}  // namespace warpline
