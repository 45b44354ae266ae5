#pragma once

#include <benchmark/benchmark.h>

#include "base/cell.hpp"
#include "cli/app.hpp"
#include "studies/sweep/runner.hpp"

namespace warpline {

/// What `warpline sweep` does for each point, down to the text of its CSV row.
inline void time_sweep(benchmark::State& state, std::string_view command,
                       const SweepRequest& request) {
  keep_freed_memory();
  const Grid grid(study_named(command), request);
  std::string text;
  const ChunkWriter writer{[&](const Cells& row, Count /*point*/) { append_csv_row(text, row); },
                           [&](Count /*points_done*/) {
                             benchmark::DoNotOptimize(text.data());
                             text.clear();
                           }};
  while (state.KeepRunning()) {
    if (run_sweep(grid, {.end = grid.size()}, [&] { return ChunkWriter(writer); }).failed_points >
        0)
      state.SkipWithError("some points could not run");
  }
  state.SetItemsProcessed(state.iterations() * grid.size());
}

}  // namespace warpline
