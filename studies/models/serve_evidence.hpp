// Which published serving runs back an answer of `serve`, from studies/accuracy/serving.csv.
#pragma once

#include "studies/evidence.hpp"
#include "studies/models/steady_state.hpp"

namespace warpline {

/// The interval of TPOT in seconds, if runs of this model, GPU, type and layout were published at
/// these sizes, and the request changes nothing else.
std::optional<ErrorInterval> published_interval(const ServeRequest& request, const Serving& point,
                                                const Platform& platform);

/// Those runs' error or, if there are none, what no run had.
std::string serving_evidence(const ServeRequest& request, const Serving& point,
                             const Platform& platform);

}  // namespace warpline
