#include <fmt/format.h>

#include "workloads/kernels/convolution/shape.hpp"
#include "workloads/kernels/tensor/operands.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostImageDims = 3;

/// One extent for each of the image's dimensions.
Counts extents_for(std::string_view parameter, std::string_view text, std::size_t rank,
                   Count least) {
  Counts extents = parse_extents(parameter, text, least);
  if (extents.size() == 1) extents.assign(rank, Count{extents.front()});
  if (extents.size() == rank && real(std::ranges::max(extents)) <= kLargestSide) return extents;
  throw InputError(fmt::format("{} is '{}', and must be one number under 2^31, or {} as image has",
                               parameter, text, rank),
                   std::string(parameter));
}

void check_types_and_channels(const Convolution& problem) {
  require_given("a convolution", {{"in_channels", problem.in_channels},
                                  {"out_channels", problem.out_channels},
                                  {"image", std::ssize(problem.image)},
                                  {"filter", std::ssize(problem.filter)}});
  using enum DataType;
  if (!contains(std::array{fp32, tf32, bf16, fp16}, problem.dtype)) {
    throw InputError(
        fmt::format("dtype must be fp32, tf32, bf16 or fp16 in a convolution, not '{}'",
                    name(problem.dtype)),
        "dtype");
  }
  if (problem.in_channels % problem.groups != 0 || problem.out_channels % problem.groups != 0) {
    throw InputError(fmt::format("groups '{}' must divide in_channels '{}' and out_channels '{}'",
                                 problem.groups, problem.in_channels, problem.out_channels),
                     "groups");
  }
}

std::vector<ConvolutionProduct> products_of(const Convolution& problem) {
  using enum ConvolutionProduct;
  if (problem.pass == Pass::forward) return {problem.transposed ? spread : gather};
  std::vector<ConvolutionProduct> products;
  if (problem.gradients != ConvolutionGradients::weights)
    products.push_back(problem.transposed ? gather : spread);
  if (problem.gradients != ConvolutionGradients::input) products.push_back(weights);
  return products;
}

}  // namespace

const Choices& choices_of(ConvolutionGradients /*tag*/) {
  static const Choices choices{{"both", "input", "weights"},
                               {{"dgrad", "input"}, {"wgrad", "weights"}}};
  return choices;
}

const Schema<Convolution>& Convolution::schema() {
  using C = Convolution;
  static const auto schema =
      Schema<C>()
          .add("dtype", &C::dtype, "type of the images and the weights")
          .add("batch", &C::batch, "images", kLength)
          .add("in_channels", &C::in_channels, "channels of the input", required(kLength))
          .add("out_channels", &C::out_channels, "channels of the output", required(kLength))
          .add("image", &C::image, "the input's one to three extents, as in 224x224", required({}))
          .add("filter", &C::filter, "the filter's extents, as in 3x3, or one for all",
               required({}))
          .add("filter_stride", &C::filter_stride, "the filter's steps, written as filter is")
          .add("padding", &C::padding, "zeros at each end of the input, written as filter is")
          .add("dilation", &C::dilation, "steps between the filter's taps, written as filter is")
          .add("groups", &C::groups, "groups of channels; in_channels makes it depthwise", kLength)
          .add("transposed", &C::transposed, "the output is the larger image, as in upsampling")
          .add("channels_last", &C::channels_last,
               "the tensors are NHWC, so that none is transposed for the tensor cores")
          .add("pass", &C::pass, "which pass")
          .add("gradients", &C::gradients, "those that the backward pass works out")
          .add("warm", &C::warm, "input and output can stay in L2 between kernels")
          .nest("", &C::mapping, GemmMapping::schema());
  return schema;
}

ConvolutionShape::ConvolutionShape(const Convolution& problem)
    : groups(problem.groups), element_bytes(format_of(problem.dtype).element_bytes) {
  check_types_and_channels(problem);
  const std::size_t rank = parse_extents("image", problem.image).size();
  if (rank > kMostImageDims)
    throw InputError(fmt::format("image is '{}', and may have 3 extents", problem.image), "image");
  const Counts image = extents_for("image", problem.image, rank, 1);
  const Counts filter = extents_for("filter", problem.filter, rank, 1);
  const Counts stride = extents_for("filter_stride", problem.filter_stride, rank, 1);
  const Counts padding = extents_for("padding", problem.padding, rank, 0);
  const Counts dilation = extents_for("dilation", problem.dilation, rank, 1);

  double outputs = real(problem.batch);
  for (std::size_t i = 0; i < rank; ++i) {
    const Count reach = dilation[i] * (filter[i] - 1) + 1 - 2 * padding[i];
    const Count side = problem.transposed ? (image[i] - 1) * stride[i] + reach
                       : image[i] < reach ? 0
                                          : (image[i] - reach) / stride[i] + 1;
    if (side < 1) {
      throw InputError(fmt::format("image '{}', filter '{}' and padding '{}' leave no output",
                                   problem.image, problem.filter, problem.padding));
    }
    outputs *= real(side);
  }
  const double inputs = real(problem.batch) * product_of(image);
  taps = product_of(filter);
  large_pixels = problem.transposed ? outputs : inputs;
  small_pixels = problem.transposed ? inputs : outputs;
  large_channels = (problem.transposed ? problem.out_channels : problem.in_channels) / groups;
  small_channels = (problem.transposed ? problem.in_channels : problem.out_channels) / groups;
  products = products_of(problem);
  const double channels = real(std::max(problem.in_channels, problem.out_channels));
  if (std::max({large_pixels, small_pixels, channels}) * taps * channels > kMostElements) {
    throw InputError(
        fmt::format("batch '{}', image '{}', filter '{}' and {} channels overflow: the implicit "
                    "GEMM's matrices "
                    "may have 2^48 elements at most",
                    problem.batch, problem.image, problem.filter, channels));
  }
}

}  // namespace warpline
