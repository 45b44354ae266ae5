#include "workloads/kernels/convolution/lower.hpp"

#include <cmath>

namespace warpline {
namespace {

constexpr Count kConvolutionThreads = 256;

/// The implicit GEMM, batched over the groups, and the real sizes of its operands. Operand A is the
/// unfolded (im2col) image: tiles load each element from L2 once for each filter tap.
struct ImplicitGemm {
  Gemm gemm;
  double unfolded_bytes = 0;  ///< of A, before it is unfolded
  double other_bytes = 0;
  double result_bytes = 0;
};

ImplicitGemm implicit_gemm(ConvolutionProduct product, const ConvolutionContext& context) {
  const ConvolutionShape& shape = context.shape;
  const DataType type = context.problem.dtype;
  // Tensor cores load channels in vectors, so a first layer's three are padded.
  const Count step = type == DataType::fp32 ? 1 : rounded(kVectorBytes / shape.element_bytes);
  const Count large = round_up(shape.large_channels, step);
  const Count small = round_up(shape.small_channels, step);
  const Count window = rounded(shape.taps) * large;
  const Count pixels = rounded(shape.small_pixels);
  const auto gemm = [&](Count m, Count n, Count k) {
    return Gemm{.m = m, .n = n, .k = k, .dtype = type, .batch = shape.groups};
  };
  if (product == ConvolutionProduct::gather)
    return {gemm(pixels, small, window), shape.large_bytes(), shape.weight_bytes(),
            shape.small_bytes()};
  if (product == ConvolutionProduct::weights)
    return {gemm(window, small, pixels), shape.large_bytes(), shape.small_bytes(),
            shape.weight_bytes()};
  // Under a stride, only some of the taps reach each pixel, and the kernel skips the others.
  const double reaching =
      std::min(shape.taps, shape.taps * shape.small_pixels / shape.large_pixels);
  return {gemm(rounded(shape.large_pixels), large,
               round_up(rounded(std::ceil(reaching * real(small))), step)),
          shape.small_bytes(), shape.weight_bytes(), shape.large_bytes()};
}

/// The weights' gradient has few tiles and a very long sum, which cuDNN splits until the GPU is
/// full.
GemmMapping with_split(GemmMapping mapping, const Gemm& gemm, const Machine& machine) {
  constexpr Count kUsualSide = 128;
  constexpr Count kShortestPart = 512;
  if (mapping.split_k > 0) return mapping;
  mapping.tile_m = or_else(mapping.tile_m, gemm.m < kUsualSide ? kUsualSide / 2 : kUsualSide);
  mapping.tile_n = or_else(mapping.tile_n, gemm.n < kUsualSide ? kUsualSide / 2 : kUsualSide);
  const Count tiles =
      gemm.batch * ceil_div(gemm.m, mapping.tile_m) * ceil_div(gemm.n, mapping.tile_n);
  mapping.split_k = std::max<Count>(1, std::min(machine.sm_count / tiles, gemm.k / kShortestPart));
  return mapping;
}

/// cuDNN's nchwToNhwc and nhwcToNchw, which transpose 32 x 32 tiles in shared memory.
void add_layout_kernel(double bytes, const ConvolutionContext& context) {
  constexpr double kTile = 32 * 32;
  const double elements = bytes / context.shape.element_bytes;
  context.add({.name = "transpose",
               .ctas = elements / kTile,
               .threads = kConvolutionThreads,
               .sums = 1,
               .read = MovedBytes::once(bytes),
               .written = MovedBytes::once(bytes),
               .instructions = context.scalar_accesses(4 * elements)});
}

/// With NCHW, PyTorch's own kernels run. Each output has a thread, which loads every tap and its
/// weight. For the weight gradient, each weight has a CTA. With NHWC, cuDNN's kernels run, and keep
/// the weights and a strip of the image in registers.
void add_depthwise_kernel(ConvolutionProduct product, const ConvolutionContext& context) {
  constexpr double kIndexDivisions = 4;
  constexpr Count kSummingThreads = 1024;
  const ConvolutionShape& shape = context.shape;
  const bool spreads = product == ConvolutionProduct::spread;
  const bool sums = product == ConvolutionProduct::weights;
  const double products = shape.flop() / 2;
  const double written = sums      ? shape.weight_bytes()
                         : spreads ? shape.large_bytes()
                                   : shape.small_bytes();
  const double outputs =
      (spreads ? shape.large_bytes() : shape.small_bytes()) / shape.element_bytes;
  PlainKernel kernel{.name = "depthwise",
                     .ctas = outputs / kConvolutionThreads,
                     .threads = kConvolutionThreads,
                     .trips = std::sqrt(shape.taps),
                     .read = MovedBytes::once(shape.bytes() - written),
                     .written = MovedBytes::once(written),
                     .instructions = {.fma = products}};
  if (context.problem.channels_last) {
    kernel.ctas /= kVectorBytes / shape.element_bytes;
    kernel.instructions =
        kernel.instructions +
        PlainContext::vector_accesses(outputs * (1 + kernel.trips), shape.element_bytes);
    return context.add(kernel);
  }
  const double loads = 2 * (spreads ? outputs * shape.taps : products);
  kernel.read.l1 = loads * kFloatBytes;  // a line for each warp
  kernel.instructions = kernel.instructions + context.scalar_accesses(loads) +
                        context.divisions(sums ? products : kIndexDivisions * outputs);
  if (sums) {
    kernel.ctas = shape.weight_elements();
    kernel.threads = kSummingThreads;
    kernel.read.l2 = loads * shape.element_bytes;
    kernel.trips = std::ceil(shape.small_pixels / kSummingThreads);
    kernel.sums = 1;
  }
  context.add(kernel);
}

}  // namespace

LoweredGemm add_convolution_kernels(ConvolutionProduct product, const GemmMapping& mapping,
                                    const ConvolutionContext& context) {
  const Convolution& problem = context.problem;
  if (context.shape.is_depthwise()) {
    add_depthwise_kernel(product, context);
    return {.main = context.kernels.size() - 1};
  }
  const ImplicitGemm implicit = implicit_gemm(product, context);
  const bool sums_pixels = product == ConvolutionProduct::weights;
  const bool transposes = !problem.channels_last && problem.dtype != DataType::fp32;
  const bool has_window = context.shape.taps > 1;  // a 1 x 1 filter is the same in both layouts
  if (transposes) add_layout_kernel(implicit.unfolded_bytes, context);
  if (transposes && (sums_pixels || has_window)) add_layout_kernel(implicit.other_bytes, context);

  const GemmShape shape(implicit.gemm);
  const double distinct = std::min(1.0, implicit.unfolded_bytes / shape.input_bytes());
  const GemmContext gemm{shape,           context.gemm_recipe,    context.gpu,
                         context.machine, shape.input_bytes(),    shape.weight_bytes(),
                         context.cold,    context.cold * distinct};
  const LoweredGemm lowered = lower_product(
      context.kernels, sums_pixels ? with_split(mapping, implicit.gemm, context.machine) : mapping,
      gemm);
  if (transposes && (!sums_pixels || has_window)) add_layout_kernel(implicit.result_bytes, context);
  return lowered;
}

}  // namespace warpline
