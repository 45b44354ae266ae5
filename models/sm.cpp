#include "models/sm.hpp"

#include <algorithm>

namespace warpline {

std::pair<Demand, Demand> in_order(const Instructions& mix, const SmSpec& sm) {
  Demand work = demand_of(mix);
  // Each pair is a pipe's relative time and its instruction count.
  const auto busiest =
      std::max({std::pair(work[Resource::imul] / sm.imul_rate, mix.imul + mix.wide_imul),
                std::pair(work[Resource::alu] / sm.alu_rate, mix.alu),
                std::pair(work[Resource::sfu] / sm.exp_rate, mix.sfu),
                std::pair((mix.fma + 2 * mix.fma_pairs) / real(kWarpThreads) / sm.fma_rate,
                          mix.fma + mix.fma_pairs)});
  const double others = std::max(0.0, work[Resource::issue] - busiest.second / real(kWarpThreads));
  work[Resource::issue] -= others;
  return {work, {{Resource::issue, others}}};
}

}  // namespace warpline
