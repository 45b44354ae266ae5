// Scheduled graphs as rows, for the studies of operations that share a GPU.
#pragma once

#include "studies/explanation.hpp"
#include "workloads/plan/corun.hpp"

namespace warpline {

inline constexpr std::string_view kInterferenceEvidence =
    "Measured error: none. How kernels slow each other follows from their demand, and has not been "
    "measured.";

/// For people: each operation's time alone and with the others, what it loses most to, and a bar.
Rows corun_table(const Corun& corun);

/// Adds a row for each operation of one schedule, in the form that the Spans chart draws. The graph
/// runs `runs` times, and its times are drawn summed.
void add_spans(Rows& rows, std::string_view schedule, const OperationGraph& graph,
               const Timeline& timeline, bool in_turn, double runs = 1);

}  // namespace warpline
