// The kernels at both ends of an expert layer, which every library has.
#pragma once

#include "workloads/kernels/experts/problem.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {

/// Base class for lowering an expert layer. Its kernels cover all of the layer's tokens, however
/// few of them are routed to this GPU's experts.
class TokenKernels {
 protected:
  static constexpr double kIndexBytes = 4;
  static constexpr Count kSortThreads = 1024;

  TokenKernels(Kernels& kernels, const Experts& problem, const ExpertsRecipe& recipe,
               const L2Spec& l2)
      : kernels_(kernels),
        problem_(problem),
        recipe_(recipe),
        l2_(l2),
        tokens_(real(problem.tokens)) {}

  /// Instructions that convert and scale, split evenly between the FMA and ALU pipes.
  static Instructions casting(double instructions) {
    return {.fma = instructions / 2, .alu = instructions / 2};
  }

  /// The chance that a kernel's output is evicted to DRAM before it is read, given `bytes` of
  /// traffic.
  [[nodiscard]] double spilled(double bytes) const { return cold_ * miss_ratio(bytes, l2_); }

  /// Each CTA loops over one row. In each trip, every thread moves one vector.
  void add_row_kernel(std::string_view name, Count rows, double row_bytes, StreamPass pass);
  /// A warp takes a token, and finds its best expert `topk` times.
  void add_topk();
  /// Casts tokens of `width` 16-bit elements. `instructions` are for one element.
  void add_input_cast(double width, double element_bytes, double instructions);
  /// Every token gets a row of output, which is the sum of its share of `rows` results.
  void add_sum(std::string_view name, double width, double rows);

  Kernels& kernels_;
  const Experts& problem_;
  const ExpertsRecipe& recipe_;
  const L2Spec& l2_;
  double tokens_;
  double cold_ = 1;  ///< the share of the layer's data that comes from or goes to DRAM
};

}  // namespace warpline
