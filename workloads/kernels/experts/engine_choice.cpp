#include "workloads/kernels/experts/engine_choice.hpp"

#include <utility>

namespace warpline {

Case as_engine_runs(Experts problem, const Platform& /*platform*/) {
  problem.tuned = true;
  problem.wide_cast = true;
  return {.problem = std::move(problem)};
}

}  // namespace warpline
