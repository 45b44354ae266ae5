#include "workloads/kernels/counted/root.hpp"

#include <cstdint>

#include <boost/math/tools/toms748_solve.hpp>

namespace warpline {

double zero_between(double low, double high, const std::function<double(double)>& rising) {
  constexpr unsigned kBits = 30;
  const double at_high = rising(high);
  if (at_high <= 0) return high;
  const double at_low = rising(low);
  if (at_low >= 0) return low;
  std::uintmax_t most_steps = 60;
  const auto [below, above] = boost::math::tools::toms748_solve(
      std::cref(rising), low, high, at_low, at_high,
      boost::math::tools::eps_tolerance<double>(kBits), most_steps);
  return (below + above) / 2;
}

}  // namespace warpline
