#include "workloads/kernels/gemm/timed_choice.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "sim/solver.hpp"
#include "workloads/kernels/gemm/cta_plan.hpp"
#include "workloads/kernels/gemm/cuda_core_kernel.hpp"
#include "workloads/kernels/gemm/tile_list.hpp"

namespace warpline {
namespace {

Count tiles_of(const GemmMapping& map, const GemmShape& shape) {
  return shape.row_tiles(map.tile_m, map.cluster_m) * shape.column_tiles(map.tile_n, map.cluster_n);
}

/// Whether the mapping runs with stream-K, as asked or by the library's own rule.
bool uses_stream_k(const GemmMapping& map, const GemmMapping& request, const GemmContext& context) {
  const StreamRule rule = context.recipe.stream_k;
  if (request.stream_k || request.split_k > 0 || map.split_k > 1 || rule == StreamRule::never)
    return request.stream_k;
  if (runs_on_cuda_cores(map, context.recipe)) return false;
  if (rule == StreamRule::always) return true;
  // CUTLASS, tile_scheduler_params.h: get_num_sk_tiles().
  const Count sms = context.machine.sm_count;
  const Count last_wave = tiles_of(map, context.shape) % sms;
  const CtaPlan& plan = recent_cta_plan(map, context);
  return plan.persistent && plan.math_groups > 1 && last_wave > 0 && 2 * last_wave < sms &&
         context.shape.k > kLeastStreamedTrips * map.tile_k;
}

void add_splits(std::vector<GemmMapping>& mappings, GemmMapping map, const GemmContext& context) {
  const GemmRecipe& recipe = context.recipe;
  const GemmShape& shape = context.shape;
  const Count tiles = tiles_of(map, shape);
  const Count most = std::min({recipe.max_split_k, shape.k / (map.tile_k * recipe.split_trips),
                               recipe.split_waves * context.machine.sm_count / tiles});
  for (map.split_k = 2; map.split_k <= most; ++map.split_k) {
    if (!recipe.even_splits || shape.k % (map.split_k * map.tile_k) == 0) mappings.push_back(map);
  }
}

GemmMapping fastest_of(const std::vector<GemmMapping>& mappings, const GemmContext& context) {
  GemmMapping best = mappings.front();
  double best_seconds = std::numeric_limits<double>::infinity();
  for (GemmMapping map : mappings) {
    Kernels kernels;
    if (add_gemm_kernels(kernels, map, context) != TileFit::fits) continue;
    const double seconds = tuning_seconds(kernels, context.machine);
    if (seconds >= best_seconds) continue;
    best_seconds = seconds;
    best = map;
  }
  return best;
}

}  // namespace

std::vector<GemmMapping> timed_mappings(const GemmMapping& request, const GemmContext& context) {
  const GemmRecipe& recipe = context.recipe;
  const bool may_divide_k = request.split_k == 0 && !request.stream_k;
  const bool splits =
      recipe.split_types.empty() || contains(recipe.split_types, context.shape.dtype);
  std::optional<TileList> storage;
  std::vector<GemmMapping> mappings;
  for (GemmMapping map : tiles_for(request, context, storage).mappings()) {
    if (runs_on_cuda_cores(map, recipe) && request.tile_m == 0)
      map.tile_m = std::min(map.tile_m, context.shape.rows);
    mappings.emplace_back(map).stream_k = uses_stream_k(map, request, context);
    if (may_divide_k && splits && !runs_on_cuda_cores(map, recipe))
      add_splits(mappings, map, context);
  }
  return mappings;
}

GemmMapping fastest_timed(const GemmMapping& request, const GemmContext& context) {
  const GemmShape& shape = context.shape;
  if (!context.recipe.timed_at_powers_of_two || shape.products > 1)
    return fastest_of(timed_mappings(request, context), context);

  Gemm gemm = shape.gemm();
  gemm.group_m.clear();
  gemm.groups = 1;
  gemm.m = static_cast<Count>(std::bit_ceil(static_cast<std::uint64_t>(shape.rows)));
  if (real(gemm.m) * real(std::max(gemm.n, gemm.k)) > kMostElements) gemm.m = shape.rows;
  const GemmShape rounded(gemm);
  const GemmContext timed{rounded,         context.recipe,        context.gpu,
                          context.machine, rounded.input_bytes(), context.weight_bytes,
                          context.cold,    context.input_cold,    context.result_traffic,
                          context.widened, context.copy_bytes};
  GemmMapping fastest = fastest_of(timed_mappings(request, timed), timed);
  fastest.stream_k = uses_stream_k(fastest, request, context);  // decided per launch, at the real m
  return fastest;
}

}  // namespace warpline
