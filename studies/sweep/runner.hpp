// Runs a sweep on several threads, and hands over its rows in order.
#pragma once

#include "studies/sweep/grid.hpp"

namespace warpline {

/// Gathers one thread's rows, a chunk of points at a time.
struct ChunkWriter {
  std::function<void(const Cells& row, Count point)> add;
  /// Hands over the rows since the last call. Chunks are flushed in order, and one at a time.
  std::function<void(Count points_done)> flush;
};

struct SweepRun {
  Count first = 0;
  Count end = 0;
  Count jobs = 1;
};

struct SweepOutcome {
  Count failed_points = 0;
  Sentences notes;  ///< from a sample of the points; each once, with its row's number
};

/// The rows are the same for any number of jobs, and memory does not grow with the points. Each
/// thread calls `make_writer` once.
SweepOutcome run_sweep(const Grid& grid, const SweepRun& run,
                       const std::function<ChunkWriter()>& make_writer);

}  // namespace warpline
