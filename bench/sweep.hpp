#pragma once

#include <benchmark/benchmark.h>

#include "studies/sweep/runner.hpp"

namespace warpline {

/// What `warpline sweep` does for each point, down to the text of its CSV row.
inline void time_sweep(benchmark::State& state, std::string_view command,
                       const SweepRequest& request) {
  const Grid grid(subject_named(command), request);
  const SweepRun run{.end = grid.size(), .write = [](std::string_view text, Count /*done*/) {
                       benchmark::DoNotOptimize(text.data());
                     }};
  while (state.KeepRunning()) {
    if (run_sweep(grid, run) > 0) state.SkipWithError("some points could not run");
  }
  state.SetItemsProcessed(state.iterations() * grid.size());
}

}  // namespace warpline
