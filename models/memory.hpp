// How much of a kernel's traffic L2 serves, and what a transfer asks of the memory system.
#pragma once

#include <algorithm>

#include "hw/spec.hpp"
#include "sim/resource.hpp"

namespace warpline {

/// The chance that a cache line has been evicted. `pressure` is the data that has passed since,
/// relative to the amount that evicts half of all lines. The curve is a smooth step, since
/// addresses are hashed and replacement is not exactly LRU.
constexpr double eviction_chance(double pressure) {
  const double odds = square(square(pressure));
  return odds / (1 + odds);
}

/// The chance that a line touched once is gone from L2 after `distance_bytes` of other data.
constexpr double miss_ratio(double distance_bytes, const L2Spec& l2) {
  return eviction_chance(distance_bytes / (l2.size * l2.usable));
}

/// The share of an operation's data that comes from or goes to DRAM at first touch. It is 1, unless
/// a benchmark loop cycles through `copies` sets of `bytes` each. A loop that fits in L2 never
/// misses. A larger one soon misses on everything, since the oldest line is the next one needed.
inline double cold_share(double bytes, Count copies, const L2Spec& l2) {
  if (copies == 0) return 1;
  return std::max(0.0, 1 - square(square(l2.size * l2.usable / (bytes * real(copies)))));
}

/// The bytes that L2 serves when SMs ask for `asked` bytes, of which `distinct` are different ones.
constexpr double after_coalescing(double asked, double distinct, const L2Spec& l2) {
  return asked - l2.coalescing * std::max(0.0, asked - distinct);
}

/// Bytes moved at each level. Multicast makes `l2` less than `port`.
struct Traffic {
  double port = 0;
  double l2 = 0;
  double dram = 0;
};

constexpr void add_traffic(Demand& work, const Traffic& traffic, double times = 1) {
  work[Resource::l2_port] += traffic.port * times;
  work[Resource::l2] += traffic.l2 * times;
  work[Resource::dram] += traffic.dram * times;
}

constexpr Demand demand_of(const Traffic& traffic) {
  Demand work;
  add_traffic(work, traffic);
  return work;
}

/// Writes, as the read traffic that would take as long. The share `miss` also goes out to DRAM.
constexpr Traffic writes(double bytes, double miss, const L2Spec& l2) {
  return {bytes * l2.port_bandwidth / l2.port_write_bandwidth, bytes * l2.write_cost, bytes * miss};
}

/// The wait for one load that misses L2 with the given chance.
constexpr Latency load_latency(double miss) { return {{Wait::l2, 1 - miss}, {Wait::dram, miss}}; }

/// The same for an asynchronous copy to shared memory.
constexpr Latency copy_latency(double miss) {
  return {{Wait::l2, 1 - miss}, {Wait::dram, miss}, {Wait::async_copy, 1}};
}

/// A grid of output tiles. Each streams through two operand panels, one for its row and one for its
/// column, as a GEMM tile does with A and B. Tiles start in order down a band of rows, column after
/// column, and then down the next band.
struct PanelGrid {
  double rows = 0;
  double columns = 0;
  double row_bytes = 0;  ///< of one panel
  double column_bytes = 0;
  double tile_bytes = 0;  ///< written by one tile
  double band = 0;        ///< rows
  double wave = 0;        ///< tiles that run at once, in this grid and others like it
  double drift = 0;       ///< how far tiles that share a panel run apart, as a share of the panel
};

/// Bytes that the grid reads from DRAM again, after reading each panel once.
double reread_bytes(const PanelGrid& grid, const L2Spec& l2);

}  // namespace warpline
