// A scheduled graph as files for other tools, and as bars for people.
#pragma once

#include "cli/command.hpp"
#include "workloads/plan/operation_graph.hpp"

namespace warpline {

/// --trace and --graphviz.
void add_timeline_options(Command& command);

/// Writes the files that those name and then the command's own output, none of them unless all
/// can be opened.
void emit_with_timeline(std::string_view text, const OperationGraph& graph,
                        const GraphPrediction& prediction, const Arguments& arguments,
                        const Console& console);

/// When the task runs, on a line that stands for the whole timeline. Dots mark its wait for room.
std::string timeline_bar(const TaskTimes& task, const Timeline& timeline);

}  // namespace warpline
