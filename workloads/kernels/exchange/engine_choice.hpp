#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// The exchange as a tuned serving engine runs it, from 16-bit tokens to rows grouped by expert or
/// back. The choice depends on neither `phase` nor `dtype`, so that a layer's dispatch and combine
/// come from one library. Set `hook` if another micro-batch is to run meanwhile.
Case as_engine_runs(const Exchange& problem, const Platform& platform);

}  // namespace warpline
