#pragma once

#include <sstream>

#include <benchmark/benchmark.h>

#include "base/rows.hpp"
#include "cli/app.hpp"

namespace warpline {

/// A whole command, from its words and standard input to the text of its answer, which holds
/// `items`. The built-in files are read once, and so are not counted.
inline void time_command(benchmark::State& state, std::string_view words, const std::string& input,
                         Count items) {
  keep_freed_memory();
  while (state.KeepRunning()) {
    std::istringstream in(input);
    std::ostringstream out;
    std::ostringstream err;
    if (run_app(words_of(words), {in, out, err}) != 0) state.SkipWithError(err.str().c_str());
  }
  state.SetItemsProcessed(state.iterations() * items);
}

}  // namespace warpline
