// Which published runs back an answer of `serve`. studies/accuracy/serving.csv has the errors of
// the steady-state model, and serving_runs.csv those of the request queue.
#pragma once

#include "studies/evidence.hpp"
#include "studies/models/steady_state.hpp"

namespace warpline {

/// The key of a group in serving_runs.csv: the model, the GPU, the types, the engine, and whether
/// prefill is disaggregated. The model is identified by its parameter count, so that a preset and
/// its config.json match.
std::string group_of_run(const Serving& point, const Model& model, const Platform& platform);
/// The sizes whose ranges a group records.
std::vector<std::pair<std::string_view, Count>> sizes_of_run(const ServeRequest& request,
                                                             const Serving& point);

/// The interval of TPOT in seconds, if runs of this model, GPU, type and layout were published at
/// these sizes, and the request changes nothing else.
std::optional<ErrorInterval> published_interval(const ServeRequest& request, const Serving& point,
                                                const Model& model, const Platform& platform);

/// A sentence with those runs' error or, if there are none, how the request differs from every run.
std::string serving_evidence(const ServeRequest& request, const Serving& point, const Model& model,
                             const Platform& platform);

}  // namespace warpline
