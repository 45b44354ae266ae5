// The first pass of `serve`'s search. It tries every layout coarsely in the steady state, and
// shortlists the best few.
#pragma once

#include "base/workers.hpp"
#include "studies/serving/climb.hpp"

namespace warpline {

struct Shortlist {
  std::vector<ServeRequest> layouts;  ///< the request, with each layout filled in
  Count tried = 0;
  std::string refusal;  ///< why a layout could not run, if one could not
};

struct LayoutSpace {
  const ServeRequest& request;
  const Model& model;
  const Platform& platform;
  const Workers& workers;
  Count input_len = 0;  ///< the means, if the requests come from a trace
  Count output_len = 0;
};

/// Layouts in which the same GPUs run prefill and decode.
Shortlist aggregated_layouts(const LayoutSpace& space);
/// Prefill workers and decode workers, in the counts that best match their rates.
Shortlist disaggregated_layouts(const LayoutSpace& space);

}  // namespace warpline
