#include "models/memory.hpp"

#include <algorithm>
#include <cmath>

namespace warpline {

namespace {

/// How many of the tiles that share a panel find it evicted, because they lag too far behind the
/// tile ahead. `lag` is the spread of their progress, relative to L2's capacity. Tiles bunch
/// together, so the gaps are taken as exponential, with a mean proportional to 1 / sqrt(sharers).
double stragglers(double sharers, double lag) {
  constexpr double kNegligible = 30;  // exp(-30) is lost in any sum
  const double bunches = std::sqrt(sharers);
  return bunches >= kNegligible * lag ? 0 : (sharers - 1) * std::exp(-bunches / lag);
}

}  // namespace

double reread_bytes(const PanelGrid& grid, const L2Spec& l2) {
  const double tiles = grid.rows * grid.columns;
  const double wave = std::min(grid.wave, tiles);
  const double waves = tiles / wave;
  const double side_by_side = grid.wave / wave;  // grids that share L2 with this one
  const auto missing = [&](double rows, double columns) {
    const double bytes = rows * grid.row_bytes + columns * grid.column_bytes;
    return eviction_chance(side_by_side * (bytes + rows * columns * grid.tile_bytes) /
                           (l2.size * l2.reuse_reach));
  };

  // One wave covers a rectangle, as tall as the band unless the band is too narrow to fill it.
  const double band = std::min(std::max(grid.band, wave / grid.columns), grid.rows);
  const double wave_rows = std::min(band, wave);
  const double wave_columns = wave / wave_rows;
  const double wave_bytes = wave_rows * grid.row_bytes + wave_columns * grid.column_bytes;

  // Row panels are read again at each step along the band. Column panels are read again by the next
  // wave if the band is taller than a wave, and again by each new band.
  const double all_rows = grid.rows * grid.row_bytes;
  const double all_columns = grid.columns * grid.column_bytes;
  const double bands = grid.rows / band;
  const double between_waves =
      all_rows * (grid.columns / wave_columns - 1) * missing(band, wave_columns) +
      all_columns * bands * (band / wave_rows - 1) * missing(wave_rows, wave_columns) +
      all_columns * (bands - 1) * missing(band, grid.columns);

  const double lag = side_by_side * std::min(1.0, grid.drift) * wave_bytes / (l2.size * l2.usable);
  const double within_wave = wave_rows * grid.row_bytes * stragglers(wave_columns, lag) +
                             wave_columns * grid.column_bytes * stragglers(wave_rows, lag);
  return between_waves + waves * within_wave;
}

}  // namespace warpline
