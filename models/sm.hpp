// What ordinary instructions ask of an SM.
#pragma once

#include <utility>

#include "base/arithmetic.hpp"
#include "hw/spec.hpp"
#include "sim/resource.hpp"

namespace warpline {

inline constexpr Count kWarpThreads = 32;
inline constexpr Count kWarpgroupThreads = 128;
inline constexpr double kRegisterBytes = 4;
/// A thread's widest load or store.
inline constexpr double kVectorBytes = 16;

/// Thread instructions, by the pipe that runs them.
struct Instructions {
  double fma = 0;
  double alu = 0;
  double imul = 0;
  double sfu = 0;
  double other = 0;      ///< loads, stores and branches, which take only an issue slot here
  double fma_pairs = 0;  ///< packed instructions, which do two FMAs for one issue slot
  double wide_imul = 0;  ///< 64-bit products, each costing two multiplies on the pipe

  friend constexpr Instructions operator*(const Instructions& mix, double times) {
    return {mix.fma * times,   mix.alu * times,       mix.imul * times,     mix.sfu * times,
            mix.other * times, mix.fma_pairs * times, mix.wide_imul * times};
  }
};

/// Every instruction takes an issue slot and register bandwidth. An integer multiply also takes a
/// slot of the FMA pipe, since it runs on one half of that pipe.
constexpr Demand demand_of(const Instructions& mix) {
  constexpr double kOperands = 3;  // two read and one written; an FMA reads one more
  constexpr double kPerWarp = 1 / real(kWarpThreads);
  const double all =
      mix.fma + mix.alu + mix.imul + mix.sfu + mix.other + mix.fma_pairs + mix.wide_imul;
  const double multiplies = mix.imul + 2 * mix.wide_imul;
  Demand work;
  work[Resource::issue] = all * kPerWarp;
  work[Resource::fma] = (mix.fma + multiplies + 2 * mix.fma_pairs) * kPerWarp;
  work[Resource::alu] = mix.alu * kPerWarp;
  work[Resource::imul] = multiplies * kPerWarp;
  work[Resource::sfu] = mix.sfu * kPerWarp;
  work[Resource::registers] =
      (kOperands * (all + mix.fma_pairs) + mix.fma + 2 * mix.fma_pairs) * kRegisterBytes;
  return work;
}

/// Splits the mix into two serial steps, for a warp that is alone on its scheduler and so cannot
/// issue while it waits. The second step holds the issue slots of instructions outside the busiest
/// pipe, and the first holds all other demand.
std::pair<Demand, Demand> in_order(const Instructions& mix, const SmSpec& sm);

}  // namespace warpline
