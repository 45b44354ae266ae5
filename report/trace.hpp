// A scheduled graph as files for other tools.
#pragma once

#include "studies/answer.hpp"

namespace warpline {

/// In Chrome's trace format, which Perfetto opens. Throws InputError if the answer has no timeline.
std::string chrome_trace(const Answer& answer);

/// In the DOT language, with the critical path in bold.
std::string dot_graph(const ScheduledGraph& scheduled);

}  // namespace warpline
