// `serve`'s answer as people read it.
#pragma once

#include "studies/models/pareto.hpp"
#include "studies/serving/columns.hpp"

namespace warpline {

/// Such as "tp 4, dp 1", with any pipeline, prefill workers and drafts.
std::string describe_workers(const ServedPoint& served);
/// Such as "64 users" or "30 requests a second".
std::string describe_load(const ServedPoint& served);
/// The error interval, as text to append to a TPOT; empty if no published run is like this one.
std::string interval_words(const ServedPoint& served);
/// A sentence, if the server cannot keep up with its requests.
Sentences overload_words(const ServedPoint& served);

/// `chosen` is the front's point with most throughput.
void explain_serving(const ServedPoint& chosen, const ParetoFront& front, Explanation& out);
void draw_serving(const ServedPoint& chosen, const ParetoFront& front, Explanation& out);

}  // namespace warpline
