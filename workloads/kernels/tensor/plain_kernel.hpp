// Kernels of plain loads and stores, whose threads wait for one load after another.
#pragma once

#include "models/sm.hpp"
#include "sim/kernel.hpp"
#include "workloads/kernels/tensor/recipe.hpp"

namespace warpline {

/// Bytes that a whole grid reads or writes, at each level.
struct MovedBytes {
  double l1 = 0;  ///< counted in the whole cache lines that each warp touches
  double l2 = 0;
  double memory = 0;  ///< what DRAM would move if L2 held none of it

  /// Of a tensor that is moved once, in whole lines.
  static MovedBytes once(double bytes) { return {bytes, bytes, bytes}; }
  MovedBytes& operator+=(const MovedBytes& more) {
    *this = {l1 + more.l1, l2 + more.l2, memory + more.memory};
    return *this;
  }
};

struct PlainKernel {
  std::string_view name;
  double ctas = 1;  ///< rounded up
  Count threads = 0;
  Count registers = 32;     ///< per thread; 32 leaves room for all of an SM's threads
  double trips = 1;         ///< times that a thread waits for data that may be in DRAM
  double cached_trips = 0;  ///< times that it waits for data that is in L2
  double sums = 0;          ///< CTA-wide reductions, one after another
  MovedBytes read;
  MovedBytes written;
  Instructions instructions;  ///< of the whole grid, besides each thread's start and end
  Count launches = 1;         ///< among which the grid is divided evenly
};

struct PlainContext {
  Kernels& kernels;
  const TensorRecipe& recipe;
  const GpuSpec& gpu;
  double cold = 1;  ///< the share of the operands that comes from or goes to DRAM

  /// The CTAs of that size that the GPU holds at once, if only their threads count.
  [[nodiscard]] double resident_ctas(Count threads) const;
  /// The functor's instructions for so many elements.
  [[nodiscard]] Instructions arithmetic(Functor functor, double elements) const;
  /// Instructions to move that many elements one at a time.
  [[nodiscard]] Instructions scalar_accesses(double elements) const;
  /// Instructions to move them in vectors, and to widen or round them.
  [[nodiscard]] static Instructions vector_accesses(double elements, double element_bytes);
  /// Instructions for `count` plain integer divisions.
  [[nodiscard]] Instructions divisions(double count) const;

  void add(const PlainKernel& plain) const;
  /// Kernels of one CTA that loads a few values, such as those that update a norm's statistics.
  void add_helpers(Count count) const;
};

Instructions operator+(const Instructions& one, const Instructions& other);

/// The share of `bytes` that comes from or goes to DRAM. A `warm` operator's input was just written
/// by the previous kernel, and its reuse distance in L2 is taken to be `bytes`.
double cold_share_of(double bytes, bool warm, Count replay_copies, const L2Spec& l2);

}  // namespace warpline
