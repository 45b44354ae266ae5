// The memory-bound kernels between a block's GEMMs, on 16-bit activations.
#pragma once

#include <string>

#include "sim/kernel.hpp"
#include "workloads/kernels/attention/problem.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

enum class ElementwiseKind : std::uint8_t {
  norm,
  rope,
  activation,
  gated_activation,  ///< as SwiGLU, whose input is twice as wide as its output
  residual,
  cast,           ///< to 8 bits
  route,          ///< a softmax over the experts, and top-k
  scatter,        ///< copies a token to each of its experts
  combine,        ///< the weighted sum of the experts' results
  convolution,    ///< short, causal and depthwise, with its activation
  optimizer,      ///< Adam, on FP32 gradients, moments and master weights
  residual_norm,  ///< adds to the residual stream, and writes both that and its norm
  mix_streams,    ///< hyper-connections: mixes `topk` residual streams with a sublayer's output
  count_
};
const Choices& choices_of(ElementwiseKind);

/// One elementwise kernel over a rows x columns tensor.
struct Elementwise {
  ElementwiseKind kind = ElementwiseKind::residual;
  Count rows = 0;     ///< tokens
  Count columns = 0;  ///< of the output, if gated
  Count topk = 1;     ///< experts per token, for scatter and combine
  Pass pass = Pass::forward;
  bool warm = false;  ///< input and output can stay in L2

  /// Throws InputError if a size is missing or too large.
  void check() const;
  [[nodiscard]] double read_bytes() const;
  [[nodiscard]] double write_bytes() const;

  static const Schema<Elementwise>& schema();
};

struct ElementwiseRecipe {
  std::string name;
  bool builtin = false;
  Count threads = 0;
  Count vector = 0;                       ///< elements per thread
  double convert_instructions = 0;        ///< to widen or round an element
  double reduction = 0;                   ///< SM cycles for a sum over a row
  Amounts<ElementwiseKind> instructions;  ///< for an element, forward
  double backward_ratio = 0;              ///< backward arithmetic relative to forward

  static const Schema<ElementwiseRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("elementwise"); }
  static ElementwiseRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<ElementwiseRecipe>(reference, gpu);
  }
};

/// `cold` is the share of its bytes that come from or go to DRAM.
void add_elementwise_kernel(Kernels& kernels, const Elementwise& problem, double cold,
                            const ElementwiseRecipe& recipe, const GpuSpec& gpu);

}  // namespace warpline
