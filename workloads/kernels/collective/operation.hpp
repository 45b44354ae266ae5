#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// The collective as a serving engine runs it: with the engine's low-latency kernel if that can run
/// and is faster, and otherwise with NCCL.
Case as_engine_runs(const Collective& problem, const Platform& platform);

}  // namespace warpline
