#include "workloads/kernels/experts/tile_tables.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "models/widening.hpp"

namespace warpline {
namespace {

using TileTableOfExperts = ExpertTileTables::Table;

const Schema<TileTableOfExperts>& tile_table_schema() {
  using T = TileTableOfExperts;
  constexpr Rule kTile = between(1, 4096);
  static const auto schema =
      Schema<T>()
          .add("dtype", &T::dtypes, "")
          .add("weight_dtype", &T::weight_dtypes, "")
          .add("tile_m", &T::tile_m, "", kTile)
          .add("source", &T::source, "")
          .nest("", &T::common,
                Schema<ExpertTile>()
                    .add("tile_n", &ExpertTile::n, "", kTile)
                    .add("tile_k", &ExpertTile::k, "", kTile)
                    .add("stages", &ExpertTile::stages, "", between(2, 64))
                    .add("cluster_n", &ExpertTile::cluster_n, "", between(1, 2))
                    .add("warps", &ExpertTile::warps, "", between(1, 32))
                    .add("band", &ExpertTile::band, "", kTile)
                    .add("band_from", &ExpertTile::band_from, "", between(0, 1e9))
                    .add("max_tokens", &ExpertTile::max_tokens, "", between(1, 1e12))
                    .add("tma_gather", &ExpertTile::tma_gather, "")
                    .add("tuned_only", &ExpertTile::tuned_only, ""));
  return schema;
}

void add_tiles_of(const TileTableOfExperts& table, DataType dtype, DataType weights,
                  std::vector<ExpertTile>& tiles) {
  if (weights != dtype && !can_widen(weights, dtype)) {
    throw InputError(fmt::format("{}: no kernel can multiply dtype '{}' by weight_dtype '{}'",
                                 table.place, name(dtype), name(weights)));
  }
  for (const Count tile_m : table.tile_m) {
    ExpertTile& tile = tiles.emplace_back(table.common);
    tile.dtype = dtype;
    tile.weight_dtype = weights;
    tile.m = tile_m;
  }
}

}  // namespace

bool ExpertTileTables::take(std::string_view key, const Entry& entry) {
  if (!key.starts_with("tiles.")) return false;
  const std::size_t last_dot = entry.key.rfind('.');
  const std::string table = entry.key.substr(0, last_dot);
  if (tables_.empty() || tables_.back().name != table)
    tables_.push_back({.name = table, .place = entry.place});
  apply_entry(tile_table_schema(), tables_.back(), std::string_view(entry.key).substr(last_dot + 1),
              entry);
  return true;
}

std::vector<ExpertTile> ExpertTileTables::tiles() const {
  std::vector<ExpertTile> all;
  for (const Table& table : tables_) {
    const ExpertTile& common = table.common;
    if (table.dtypes.empty() || table.tile_m.empty() ||
        std::min({common.n, common.k, common.stages}) == 0) {
      throw InputError(table.place +
                       ": a tiles table needs dtype, tile_m, tile_n, tile_k and stages");
    }
    for (const DataType dtype : table.dtypes) {
      if (table.weight_dtypes.empty()) add_tiles_of(table, dtype, dtype, all);
      for (const DataType weights : table.weight_dtypes) add_tiles_of(table, dtype, weights, all);
    }
  }
  std::ranges::stable_sort(all, {}, &ExpertTile::m);
  return all;
}

}  // namespace warpline
