// A CTA keeps a few queries with all their heads, and streams the keys past them. After each
// product it takes a ReLU and a weighted sum over the heads, which take about as long as the
// product.
#include <cmath>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "models/widening.hpp"
#include "workloads/kernels/sparse_attention/kernels.hpp"

namespace warpline {
namespace {

/// Backward recomputes the scores, and has a gradient GEMM for each of their two operands.
constexpr double kIndexerBackwardProducts = 3;

/// A GPU that lacks the keys' type widens them.
DataType index_math_type(const SparseShape& shape, const GpuSpec& gpu) {
  return supports(gpu, shape.index_dtype) ? shape.index_dtype : DataType::bf16;
}

double index_query_bytes(const SparseShape& shape) {
  return real(shape.queries()) * real(shape.index_heads) * shape.index_key_bytes();
}

double index_keys_bytes(const SparseShape& shape) {
  return real(shape.batch) * real(shape.entries()) * shape.index_key_bytes();
}

struct IndexerGrid {
  Count rows = 0;   ///< of a tile
  Count tiles = 0;  ///< of a sequence
  Count ctas = 0;
  double trips = 0;  ///< of the mean CTA
  double longest = 0;
};

IndexerGrid indexer_grid(const IndexerRecipe& recipe, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  if (shape.backward()) {  // each query has its own keys
    const double trips = std::ceil(larger(shape.mean_entries(shape.topk), 1) / real(recipe.keys));
    return {shape.index_heads, shape.q_len, shape.queries(), trips, trips};
  }
  const Count fit = std::max<Count>(recipe.rows / shape.index_heads, 1);
  const Count queries = shape.is_decode() ? std::min(fit, shape.q_len) : fit;
  const Band band{shape.q_len, shape.kv_len, -shape.q_len, shape.kv_len - shape.q_len};
  const BandTiling tiling = tile_band(band, queries, recipe.keys * shape.compression);
  IndexerGrid grid{queries * shape.index_heads, tiling.row_tiles, shape.batch * tiling.row_tiles,
                   tiling.trips / real(tiling.row_tiles), tiling.longest};
  const Count sms = context.gpu.sm.count;
  if (!shape.is_decode() && !(recipe.splits_prompts && grid.ctas < sms)) return grid;

  // Each SM takes an even share of all trips.
  const double all = real(shape.batch) * tiling.trips;
  grid.longest = std::ceil(all / real(sms));
  grid.ctas = static_cast<Count>(std::ceil(all / grid.longest));
  grid.trips = all / real(grid.ctas);
  return grid;
}

/// The traffic of all CTAs. Tiles that run together share a DRAM read. Later tiles find the keys in
/// L2 if it holds the keys of all sequences in flight.
Traffic indexer_traffic(const IndexerGrid& grid, const IndexerRecipe& recipe,
                        const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const L2Spec& l2 = context.gpu.l2;
  const double distinct = index_keys_bytes(shape);
  const double asked = larger(distinct, real(grid.ctas) * grid.trips * shape.index_key_bytes() *
                                            real(std::min(recipe.keys, shape.entries())));
  const double together = real(std::min(context.gpu.sm.count, grid.tiles));
  const double open = smaller(real(context.gpu.sm.count) / together, real(shape.batch));
  const double evicted =
      eviction_chance(distinct * open / real(shape.batch) / (l2.size * l2.reuse_reach));
  const double again = larger(asked / together - distinct, 0) * evicted;

  const double queries = index_query_bytes(shape);
  // Backward adds each picked key's FP32 gradient to a sum in L2.
  const double sums =
      real(shape.queries()) * shape.mean_entries(shape.topk) * real(shape.index_dim) * kFloatBytes;
  Traffic traffic =
      shape.backward() ? writes(sums, evicted, l2) : writes(shape.score_bytes(), context.cold, l2);
  traffic.port += asked + queries;
  traffic.l2 += after_coalescing(asked, distinct, l2) + queries;
  traffic.dram += (distinct + queries) * context.cold + again;
  return traffic;
}

}  // namespace

Roofline indexer_roofline(const SparseShape& shape, const GpuSpec& gpu) {
  const DataType type = index_math_type(shape, gpu);
  const double keys = shape.backward() ? kIndexerBackwardProducts * shape.mean_entries(shape.topk)
                                       : shape.mean_entries(shape.kv_len);
  const double flop = 2 * real(shape.queries()) * keys * real(shape.index_heads * shape.index_dim);
  return {.flop = flop,
          .pipe_work = pipe_work(flop, gpu.tensor, type),
          .bytes = index_query_bytes(shape) + index_keys_bytes(shape) +
                   (shape.backward() ? 0 : shape.score_bytes()),
          .peak_flops = peak_flops(gpu, type),
          .peak_bytes = gpu.dram.bandwidth};
}

std::size_t add_indexer(Kernels& kernels, const IndexerRecipe& recipe,
                        const SparseContext& context) {
  constexpr Lane kLoads = 0;
  constexpr Lane kSums = 1;
  constexpr Lane kProducts = 2;
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  const DataType type = index_math_type(shape, gpu);
  const IndexerGrid grid = indexer_grid(recipe, context);
  const double all_trips = real(grid.ctas) * grid.trips;
  const double times = shape.backward() ? kIndexerBackwardProducts : 1;
  const Latency copy = copy_latency(context.cold);

  Kernel& kernel = kernels.add();
  kernel.name = "indexer";
  kernel.ctas = grid.ctas;
  kernel.footprint = {.threads = recipe.threads, .registers = gpu.sm.registers};
  kernel.one_per_sm = true;
  kernel.loop.longest = grid.longest / grid.trips;
  kernel.add_phase("prologue", Cadence::once).add_step(kLoads).chain =
      copy + Latency{{Wait::cycle, recipe.setup}};

  Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, grid.trips);
  Step& load = loop.add_step(kLoads);
  add_traffic(load.work, indexer_traffic(grid, recipe, context), 1 / all_trips);
  load.work[Resource::smem] = real(recipe.keys) * shape.index_key_bytes() * gpu.smem.fill_share;
  load.chain = copy;
  load.in_flight = recipe.stages;

  // Keys lie along the MMA's rows, so that one thread holds all heads of a query-key pair. Tensor
  // memory has room for two result tiles, so there the next GEMM overlaps the sums.
  const bool in_tmem = gpu.tensor.instruction == MmaKind::tcgen05;
  const MmaTile tile{recipe.keys, grid.rows, shape.index_dim, recipe.threads / kWarpThreads};
  const Demand products = mma_demand(tile, gpu.tensor, type) * times;
  loop.steps.add({in_tmem ? kProducts : kSums, products, {{Wait::mma, 1}}});
  const double results = real(recipe.keys * grid.rows) * times;
  Demand sums = demand_of({.fma = results, .alu = results});
  if (in_tmem) sums[Resource::tmem] = results * kFloatBytes;
  if (type != shape.index_dtype) {
    sums += demand_of(widening_instructions({shape.index_dtype}, type) *
                      real(recipe.keys * shape.index_dim));
  }
  loop.steps.add({kSums, sums, {{Wait::cycle, recipe.trip}}});

  kernel.tensor_activity = tensor_activity(gpu, type) * recipe.tensor_activity *
                           indexer_roofline(shape, gpu).pipe_work /
                           (products[Resource::tensor] * all_trips);
  kernel.add_phase("tile changes", Cadence::between).add_step(kSums).chain[Wait::cycle] =
      recipe.tile;
  return kernels.size() - 1;
}

}  // namespace warpline
