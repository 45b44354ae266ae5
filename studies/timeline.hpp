// Scheduled graphs as rows, for the studies of operations that share a GPU.
#pragma once

#include "studies/explanation.hpp"
#include "workloads/plan/corun.hpp"

namespace warpline {

inline constexpr std::string_view kInterferenceEvidence =
    "Measured error: none. How kernels slow each other follows from their demand, and has not been "
    "measured.";

/// A table of each operation's time alone and together, its most contended resource, and a bar.
Rows corun_table(const Corun& corun);

/// Adds a row for each operation of one schedule, in the form that the Spans chart draws. All times
/// are multiplied by `runs`, the number of times that the graph runs.
void add_spans(Rows& rows, std::string_view schedule, const OperationGraph& graph,
               const Timeline& timeline, bool in_turn, double runs = 1);

}  // namespace warpline
