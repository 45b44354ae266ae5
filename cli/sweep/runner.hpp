// Runs a sweep on several threads, and streams its rows in order.
#pragma once

#include <functional>
#include <string_view>

#include "cli/sweep/grid.hpp"

namespace warpline {

struct SweepRun {
  Count first = 0;
  Count end = 0;
  Count jobs = 1;
  Style style = Style::csv;
  /// Takes the text in order, with the number of points done; never from two threads at once.
  std::function<void(std::string_view text, Count done)> write;
};

/// The text is the same for any number of jobs. Memory does not grow with the points, except for a
/// table. Returns the number of points that could not run.
Count run_sweep(const Grid& grid, const SweepRun& run);

}  // namespace warpline
