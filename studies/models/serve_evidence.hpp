// Which published runs back an answer of `serve`. The steady state's are in
// studies/accuracy/serving.csv, and those of the engines in serving_runs.csv.
#pragma once

#include "studies/evidence.hpp"
#include "studies/models/steady_state.hpp"

namespace warpline {

/// Tells apart the groups of serving_runs.csv: the model by its size, so that a preset and its
/// config are one, and then the GPU, the type, the engine, and whether prefill has its own workers.
std::string group_of_run(const Serving& point, const Model& model, const Platform& platform);
/// The sizes whose ranges a group records.
std::vector<std::pair<std::string_view, Count>> sizes_of_run(const ServeRequest& request,
                                                             const Serving& point);

/// The interval of TPOT in seconds, if runs of this model, GPU, type and layout were published at
/// these sizes, and the request changes nothing else.
std::optional<ErrorInterval> published_interval(const ServeRequest& request, const Serving& point,
                                                const Model& model, const Platform& platform);

/// Those runs' error or, if there are none, what no run had.
std::string serving_evidence(const ServeRequest& request, const Serving& point, const Model& model,
                             const Platform& platform);

}  // namespace warpline
