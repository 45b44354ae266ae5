#include "workloads/kernels/gemm/tile_grid.hpp"

#include <algorithm>
#include <cmath>

#include "workloads/kernels/gemm/epilogue.hpp"

namespace warpline {
namespace {

/// Drift is a random walk, so it grows as the square root of the trips. A recipe states its drift
/// for a loop of this many trips.
constexpr double kDriftTrips = 64;

double written_bytes_per_sum(const GemmMapping& mapping, const GemmContext& context) {
  if (mapping.split_k > 1 && !context.recipe.serial_split) return kFloatBytes;
  return stored_bytes_per_sum(context.shape.gemm().epilogue, context.shape.dtype) *
         context.result_traffic;
}

}  // namespace

GemmGrid::GemmGrid(const GemmMapping& mapping, const CtaPlan& plan, const GemmContext& context)
    : rows(context.shape.row_tiles(mapping.tile_m,
                                   context.recipe.pad_clusters ? mapping.cluster_m : 1)),
      columns(context.shape.column_tiles(mapping.tile_n,
                                         context.recipe.pad_clusters ? mapping.cluster_n : 1)),
      ctas(rows * columns * mapping.split_k),
      trips(real(ceil_div(context.shape.k, mapping.tile_k * mapping.split_k))),
      result_bytes(real(context.shape.rows) * real(context.shape.n) / real(rows * columns) *
                   written_bytes_per_sum(mapping, context)),
      map_(mapping),
      plan_(plan),
      context_(context),
      // TMA fills what lies past the edge, where a thread just skips its copy.
      edge_cost_(plan.legacy ? 0 : context.gpu.l2.edge_cost) {}

/// The grid of one GEMM, in clusters, which share their loads and so move together.
PanelGrid GemmGrid::panel_grid(double input_panel, double weight_panel, double wave) const {
  const GemmShape& shape = context_.shape;
  const GemmRecipe& recipe = context_.recipe;
  const double cluster_m = real(map_.cluster_m);
  const double cluster_n = real(map_.cluster_n);
  PanelGrid grid{.rows = std::max(1.0, real(rows) / (real(shape.products) * cluster_m)),
                 .columns = std::max(1.0, real(columns) / cluster_n),
                 .row_bytes = input_panel * cluster_m,
                 .column_bytes = weight_panel * cluster_n,
                 .tile_bytes = result_bytes * cluster_m * cluster_n,
                 .band = real(recipe.band) / cluster_m,
                 .wave = std::max(1.0, wave / (cluster_m * cluster_n))};
  // CTAs start together and then walk apart at random, faster if some work past the edge of A.
  const double edge = grid.rows * (1 - real(shape.rows) / real(rows * map_.tile_m));
  grid.drift = recipe.drift * (1 + edge_cost_ * edge) *
               std::sqrt((real(ctas) / wave - 1) * kDriftTrips / trips);
  if (recipe.shorter_side_first && rows >= columns * shape.products) {
    std::swap(grid.rows, grid.columns);
    std::swap(grid.row_bytes, grid.column_bytes);
    grid.band = real(recipe.band) / cluster_n;
  }
  if (recipe.band == 0) grid.band = grid.rows;
  return grid;
}

/// Bytes that one GEMM's grid reads from DRAM again.
double GemmGrid::rereads(double input_panel, double weight_panel, Count slots) const {
  const Count wave = std::min(ctas, slots);
  const bool skewed = map_.stream_k && ctas % slots != 0 && slots % ctas != 0;
  // One wave of whole clusters moves as one, and reads each panel once.
  if (wave == ctas && !skewed &&
      (context_.recipe.pad_clusters || map_.cluster_m * map_.cluster_n == 1))
    return 0;
  PanelGrid grid = panel_grid(input_panel, weight_panel, real(wave));
  const double in_step = reread_bytes(grid, context_.gpu.l2);
  if (!skewed) return in_step;

  // Stream-K redistributes the last full wave and the partial wave. Those CTAs start anywhere along
  // k, so CTAs that share a panel no longer read it at the same time.
  const double streamed = std::min(1.0, real(slots + ctas % slots) / real(ctas));
  grid.drift = 1;
  return std::lerp(in_step, reread_bytes(grid, context_.gpu.l2), streamed);
}

/// Panels have their mean size; the rest of a tile is past the matrix's edge.
Traffic GemmGrid::operand_traffic(Count slots) const {
  const GemmShape& shape = context_.shape;
  const double parts = real(map_.split_k);
  const double input = context_.input_bytes / (real(rows) * parts);
  const double weights = context_.weight_bytes / (real(shape.products * columns) * parts);
  const double edge_row = real(shape.k) * format_of(shape.dtype).element_bytes / parts * edge_cost_;
  const double input_edge = (real(map_.tile_m) - real(shape.rows) / real(rows)) * edge_row;
  const double weight_edge =
      (real(map_.tile_n) - real(shape.n) / real(columns)) * edge_row * plan_.weight_packing;
  const double first_reads =
      context_.input_bytes * context_.input_cold + context_.weight_bytes * context_.cold;
  const double again = real(shape.products) * parts * rereads(input, weights, slots);
  const double asked = input / real(map_.cluster_n) + weights / real(map_.cluster_m);
  const double distinct = (context_.input_bytes + context_.weight_bytes) / real(ctas);
  return {.port = input * plan_.input_share + weights * plan_.weight_share,
          .l2 = after_coalescing(asked, distinct, context_.gpu.l2) +
                input_edge / real(map_.cluster_n) + weight_edge / real(map_.cluster_m),
          .dram = (first_reads + again) *
                  (1 + (context_.gpu.dram.strided_cost - 1) * context_.recipe.strided_share) /
                  real(ctas)};
}

}  // namespace warpline
