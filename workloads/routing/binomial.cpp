#include "workloads/routing/binomial.hpp"

#include <limits>

#include <boost/random/binomial_distribution.hpp>

namespace warpline {
namespace {

/// Boost's distributions, unlike the standard ones, use the same method on every platform.
struct RandomBits {
  using result_type = std::uint64_t;  // NOLINT(readability-identifier-naming): the standard's name
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() const { return random.next(); }

  Random& random;
};

}  // namespace

Count draw_binomial(Count trials, double chance, Random& random) {
  if (trials == 0 || chance <= 0) return 0;
  if (chance >= 1) return trials;
  RandomBits bits{random};
  return boost::random::binomial_distribution<Count>(trials, chance)(bits);
}

}  // namespace warpline
