#include "workloads/kernels/attention/mask.hpp"

#include <algorithm>
#include <utility>

namespace warpline {
namespace {

/// The sum of floor((slope * i + offset) / divisor) for i from 0 to count - 1, none of them
/// negative. It counts lattice points under a line, swapping the axes as Euclid's algorithm does.
double floor_sum(Count count, Count slope, Count offset, Count divisor) {
  double sum = 0;
  while (count > 0) {
    sum += real(slope / divisor) * real(count) * real(count - 1) / 2 +
           real(offset / divisor) * real(count);
    slope %= divisor;
    const Count top = slope * count + offset % divisor;
    count = top / divisor;
    offset = top % divisor;
    std::swap(slope, divisor);
  }
  return sum;
}

/// One edge of a band: maps each row tile to the column tile in which the edge lies.
struct Edge {
  Count slope;
  Count offset;
  Count divisor;
  Count limit;

  [[nodiscard]] Count at(Count tile) const {
    return std::min(std::max<Count>(slope * tile + offset, 0) / divisor, limit);
  }
  /// The first of `tiles` at which the edge is at `column` or past it.
  [[nodiscard]] Count reaches(Count column, Count tiles) const {
    return std::min(ceil_div(std::max<Count>(column * divisor - offset, 0), slope), tiles);
  }
  [[nodiscard]] double sum(Count tiles) const {
    const Count rises = reaches(0, tiles);
    const Count levels = reaches(limit, tiles);
    return floor_sum(levels - rises, slope, slope * rises + offset, divisor) +
           real(limit) * real(tiles - levels);
  }
};

}  // namespace

BandTiling tile_band(const Band& band, Count tile_rows, Count tile_columns, Count repeats) {
  const Count tiles = ceil_div(band.rows * repeats, tile_rows);
  const Count divisor = tile_columns * repeats;
  const Count limit = ceil_div(band.columns, tile_columns);
  const Edge begin{tile_rows, band.first * repeats, divisor, limit};
  const Edge end{tile_rows, tile_rows + band.last * repeats + divisor - 1, divisor, limit};
  const auto trips_of = [&](Count tile) { return end.at(tile) - begin.at(tile); };

  // The last row tile may be partial, so its end comes from the band's last row.
  const Count last_end =
      std::min(ceil_div(std::max<Count>(band.rows + band.last, 0), tile_columns), limit);
  const Count last_trips = last_end - begin.at(tiles - 1);
  // Trips grow until the band leaves the first column, and shrink once it meets the last.
  Count longest = last_trips;
  const Count turn = std::min(begin.reaches(1, tiles), end.reaches(limit, tiles));
  for (const Count tile : {turn - 1, turn, turn + 1}) {
    if (tile >= 0 && tile < tiles - 1) longest = std::max(longest, trips_of(tile));
  }
  const double trips = end.sum(tiles - 1) - begin.sum(tiles - 1) + real(last_trips);
  return {tiles, trips, std::max(real(longest), trips / real(tiles))};
}

}  // namespace warpline
