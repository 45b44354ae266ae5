#include "workloads/kernels/gemm/operation.hpp"

#include <fmt/core.h>

#include "models/peaks.hpp"
#include "models/tensor_core.hpp"
#include "workloads/kernels/convolution/lower.hpp"

namespace warpline {
namespace {

constexpr auto kConvolutionOf = [](auto& item) -> auto& {
  return std::get<Convolution>(item.problem);
};

/// The choice has a mapping for each of the pass's one or two products.
void lower_convolution_case(const Case& item, const Platform& platform, KernelChoice& choice,
                            Lowered& lowered) {
  const Convolution& problem = kConvolutionOf(item);
  const ConvolutionShape shape(problem);
  const GpuSpec& gpu = platform.gpu();
  const auto& recipe =
      platform.recipe_for<GemmRecipe>(item.impl.empty() ? "cublas" : item.impl, problem.dtype);
  const double cold = cold_share_of(shape.bytes(), problem.warm, item.run.replay_copies, gpu.l2);
  const ConvolutionContext context{
      {lowered.kernels, platform.recipe_named<TensorRecipe>(kUsualTensorRecipe), gpu, cold},
      problem,
      shape,
      recipe,
      platform.machine()};
  if (!std::holds_alternative<ExpertMappings>(choice))
    choice = ExpertMappings{problem.mapping, problem.mapping};
  for (std::size_t i = 0; i < shape.products.size(); ++i) {
    GemmMapping& mapping = std::get<ExpertMappings>(choice)[i];
    const LoweredGemm kernels = add_convolution_kernels(shape.products[i], mapping, context);
    mapping = portable(kernels.mapping, problem.mapping, recipe);
    if (i > 0) continue;
    lowered.main = kernels.main;
    lowered.mapping = kernels.mapping;
  }
  start_cold(lowered.kernels, 1);
  const DataType type = shape.is_depthwise() ? DataType::fp32 : problem.dtype;
  const double products = real(std::ssize(shape.products));
  lowered.roofline = {.pipe = pipe_of(type),
                      .flop = products * shape.flop(),
                      .pipe_work = pipe_work(products * shape.flop(), gpu.tensor, type),
                      .bytes = products * shape.bytes(),
                      .peak_flops = peak_flops(gpu, type),
                      .peak_bytes = gpu.dram.bandwidth};
  lowered.memory_bytes = shape.bytes();
  lowered.impl = recipe.name;
  lowered.dtype = type;
  lowered.plain = false;
}

/// What the library would choose on this GPU.
std::vector<KernelChoice> convolution_rivals(const Case& item, const Platform& platform,
                                             const KernelChoice& /*current*/, bool /*wide*/) {
  KernelChoice choice;
  Lowered lowered;
  try {
    lower_convolution_case(item, platform, choice, lowered);
  } catch (const InputError&) {  // none of its tiles fits
    return {};
  }
  return {choice};
}

Counts convolution_sizes(const Case& item) {
  const Convolution& problem = kConvolutionOf(item);
  const ConvolutionShape shape(problem);
  return {rounded(shape.small_pixels), problem.in_channels, problem.out_channels,
          rounded(shape.taps)};
}

std::string describe_convolution(const Case& item) {
  const Convolution& problem = kConvolutionOf(item);
  const ConvolutionShape shape(problem);
  return fmt::format(
      "{}{}convolution{} {} on {} x {}, {} to {} channels, {}",
      shape.is_depthwise() ? "depthwise " : "", problem.transposed ? "transposed " : "",
      problem.pass == Pass::backward ? " backward" : "", problem.filter, problem.batch,
      problem.image, problem.in_channels, problem.out_channels, name(problem.dtype));
}

std::string describe_convolution_mapping(const Lowered& lowered, const Machine& machine) {
  const bool has_tiles = std::get<GemmMapping>(lowered.mapping).tile_m > 0;
  return has_tiles ? describe_tiles(lowered, machine) : describe_grid(lowered, machine);
}

std::vector<std::string> convolution_notes(const Case& /*item*/, const Lowered& /*lowered*/,
                                           const Platform& /*platform*/) {
  return {
      "No measurement backs a convolution. It runs as an implicit GEMM on the GEMM library's "
      "kernels, "
      "or directly if it is depthwise; cuDNN may also pick Winograd or an FFT."};
}

}  // namespace

Operation convolution_operation() {
  return {.name = "convolution",
          .summary = "Predict a convolution in one to three dimensions, forward or backward",
          .example =
              "--hw h100 --batch 256 --in-channels 256 --out-channels 256 --image 14x14 --filter 3 "
              "--padding 1",
          .blank = {Convolution{}},
          .parameters = with_common_parameters(
              Schema<Case>().nest("", kConvolutionOf, Convolution::schema())),
          .chosen = chosen_columns<GemmMapping>(),
          .prepare = prepare_impl<GemmRecipe>,
          .sizes = convolution_sizes,
          .lower = lower_as_library<lower_convolution_case>,
          .describe_problem = describe_convolution,
          .describe_mapping = describe_convolution_mapping,
          .notes = convolution_notes,
          .tuner = {lower_convolution_case, convolution_rivals}};
}

}  // namespace warpline
