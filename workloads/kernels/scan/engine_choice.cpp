#include "workloads/kernels/scan/engine_choice.hpp"

namespace warpline {

Case as_engine_runs(const Scan& problem, const Platform& /*platform*/) { return {problem}; }

}  // namespace warpline
