// `sweep`: a study over a grid of parameters and hardware.
#pragma once

#include "studies/sweep/runner.hpp"

namespace warpline {

/// A sweep as its command's arguments give it. Members throw InputError.
struct Sweep {
  Sweep(const StudyInfo& info, const Arguments& arguments);

  /// Runs this shard's points, warns if some could not run, and returns their notes.
  Sentences run(const Context& context, const std::function<ChunkWriter()>& make_writer) const;

  SweepRequest request;
  Grid grid;
  SweepRun shard;
};

/// The command that sweeps one study. Its answer holds every row; see Command::stream.
Command sweep_command(const StudyInfo& info);

}  // namespace warpline
