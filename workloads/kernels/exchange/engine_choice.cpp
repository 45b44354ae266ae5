#include "workloads/kernels/exchange/engine_choice.hpp"

namespace warpline {

Case as_engine_runs(const Exchange& problem, const Platform& /*platform*/) { return {problem}; }

}  // namespace warpline
