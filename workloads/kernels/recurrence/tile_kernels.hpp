// Prefill as a series of Triton kernels, which hand their tensors on through memory. A CTA loads a
// tile, multiplies and stores, one after another; only the other CTAs of its SM hide its waits.
#pragma once

#include "base/schema.hpp"
#include "models/sm.hpp"
#include "sim/kernel.hpp"

namespace warpline {

/// Delays are in SM cycles.
struct TileKernelRecipe {
  Count threads = 128;
  Count thread_registers = 168;
  double instructions = 0;  ///< to address, mask and convert an element that is loaded or stored
  double setup = 0;         ///< of each CTA
  double trip = 0;          ///< of each trip, besides its loads and products

  static Schema<TileKernelRecipe> schema();
};

/// One kernel. Its sizes and work are summed over the whole grid.
struct TileWork {
  std::string_view name;
  Count ctas = 0;
  double trips = 1;           ///< of a CTA, each of which waits for its loads and its products
  double distinct_bytes = 0;  ///< that it reads
  double reread_bytes = 0;    ///< that neighbouring CTAs read again, from L2
  double written_bytes = 0;
  double state_bytes = 0;  ///< of the three above, the bytes that a partial chunk does not shrink
  Demand products;
  Instructions arithmetic;
  double serial_cycles = 0;  ///< of a CTA, besides the recipe's
};

/// Appends the kernels of one operation, each of which may find the last one's results in L2.
class TileKernels {
 public:
  /// `cold` is the share of the operation's tensors that come from or go to DRAM at first touch.
  /// `filled` is the share of the chunks' positions that hold tokens.
  TileKernels(Kernels& kernels, double cold, double filled, const TileKernelRecipe& recipe,
              const GpuSpec& gpu)
      : kernels_(kernels), cold_(cold), filled_(filled), recipe_(recipe), gpu_(gpu) {}

  /// The demand of `count` products of an m x k matrix and a k x n one, in 16 bits.
  [[nodiscard]] Demand products(double count, Count m, Count n, Count k) const;
  void add(const TileWork& work);
  /// A kernel without products, which streams through the operation's inputs.
  Kernel& add_stream(std::string_view name, double read_bytes, double written_bytes,
                     const Instructions& arithmetic);

 private:
  Kernels& kernels_;
  double cold_;
  double filled_;
  const TileKernelRecipe& recipe_;
  const GpuSpec& gpu_;
};

}  // namespace warpline
