// How much of a masked score matrix a tiled kernel visits, in closed form.
#pragma once

#include "base/arithmetic.hpp"

namespace warpline {

/// A matrix in which row r sees the columns from r + first to r + last, where those exist.
struct Band {
  Count rows = 0;
  Count columns = 0;
  Count first = 0;
  Count last = 0;

  [[nodiscard]] constexpr Band transposed() const { return {columns, rows, -last, -first}; }
};

/// Each row tile takes one trip for every column tile in which it has an unmasked element.
struct BandTiling {
  Count row_tiles = 0;
  double trips = 0;  ///< over all tiles of rows
  /// Trips of the longest row tile; may be off by one if that tile is in the middle.
  double longest = 0;
};

/// Each row of the band stands for `repeats` adjacent rows, as with packed query heads.
BandTiling tile_band(const Band& band, Count tile_rows, Count tile_columns, Count repeats = 1);

}  // namespace warpline
