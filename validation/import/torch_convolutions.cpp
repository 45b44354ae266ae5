// PyTorch's convolutions.
#include "validation/import/kernel_names.hpp"
#include "validation/import/torch_operators.hpp"

namespace warpline::torch {
namespace {

/// The weights follow the input. A backend that is not listed runs inside `aten::_convolution`.
struct ConvolutionOperator {
  std::string_view name;
  std::size_t input;
  std::size_t stride;
  std::size_t padding;
  std::size_t dilation;
  std::size_t transposed = kAbsent;
  std::size_t wanted = kAbsent;  ///< whether the input, the weights and the bias get gradients
};
constexpr auto kConvolutions =
    std::to_array<ConvolutionOperator>({{"aten::convolution", 0, 3, 4, 5, 6},
                                        {"aten::_convolution", 0, 3, 4, 5, 6},
                                        {"aten::cudnn_convolution", 0, 3, 2, 4},
                                        {"aten::cudnn_convolution_transpose", 0, 4, 2, 5},
                                        {"aten::cudnn_convolution_relu", 0, 3, 4, 5},
                                        {"aten::cudnn_convolution_add_relu", 0, 5, 6, 7},
                                        {"aten::_conv_depthwise2d", 0, 4, 5, 6},
                                        {"aten::conv_depthwise3d", 0, 4, 5, 6},
                                        {"aten::convolution_backward", 1, 4, 5, 6, 7, 10}});

/// Without tensor cores, cuDNN multiplies in FP32 whatever the operands' type. With them, it takes
/// FP32 operands as TF32, unless PyTorch forbids that.
std::string_view convolution_type(const Call& call, std::string_view operands) {
  const bool is_plain = call.runs("sgemm") || call.runs("scudnn") || call.runs("ffma") ||
                        call.runs("grad_engine") || call.runs("alg0_engine") ||
                        call.runs("alg1_engine");
  if (narrow_type_in(call.kernel_names()) == "tf32" && operands == "fp32") return "tf32";
  return is_plain ? "fp32" : operands;
}

void add_gradients(Facts& facts, const ConvolutionOperator& form, const Call& call) {
  facts.push_back({"pass", "backward"});
  const Names wanted = split(call.value(form.wanted), ',');
  if (wanted.size() < 2 || has(wanted[0], "True") == has(wanted[1], "True")) return;
  facts.push_back({"gradients", has(wanted[0], "True") ? "input" : "weights"});
}

}  // namespace

bool is_convolution(std::string_view name) { return entry_named(kConvolutions, name) != nullptr; }

Facts convolution_case(const Call& call) {
  const ConvolutionOperator& form = *entry_named(kConvolutions, call.name);
  const Tensor input = call.tensor(form.input);
  const Tensor weights = call.tensor(form.input + 1);
  if (input.rank() < 3 || weights.rank() != input.rank() || call.counts(form.stride).empty())
    return {};
  const bool transposed = call.is_true(form.transposed) || call.name.ends_with("transpose");
  // Weights are [out, in / groups, ...], or [in, out / groups, ...] if it is transposed.
  const std::size_t groups_place =
      form.transposed != kAbsent ? form.transposed + 2 : form.dilation + 1;
  const Counts stated = call.counts(groups_place);
  const Count groups = !transposed      ? input.sizes[1] / weights.sizes[1]
                       : stated.empty() ? 1
                                        : stated.front();
  if (groups < 1 || real(weights.sizes[1]) > kLargestSide) return {};
  if (input.type.empty()) return {};
  Facts facts{{"op", "convolution"},
              {"impl", is_ampere_kernel(call.kernel_names()) ? "cublas_sm80" : "cublas"},
              {"dtype", std::string(convolution_type(call, input.type))},
              fact("batch", input.sizes[0]),
              fact("in_channels", input.sizes[1]),
              fact("out_channels", transposed ? weights.sizes[1] * groups : weights.sizes[0]),
              {"image", extents_text(std::span(input.sizes).subspan(2))},
              {"filter", extents_text(std::span(weights.sizes).subspan(2))},
              {"filter_stride", extents_text(call.counts(form.stride))},
              {"padding", extents_text(call.counts(form.padding))},
              {"dilation", extents_text(call.counts(form.dilation))},
              {"warm", "true"}};
  if (groups > 1) facts.push_back(fact("groups", groups));
  if (transposed) facts.push_back({"transposed", "true"});
  // Channels-first costs time only through layout transposes or PyTorch's own depthwise kernels.
  const bool is_channels_first =
      call.runs("nchwtonhwc") || call.runs("nhwctonchw") || call.runs("conv_depthwise");
  facts.push_back({"channels_last", is_channels_first ? "false" : "true"});
  if (form.wanted != kAbsent) {
    add_gradients(facts, form, call);
    return facts;
  }
  for (const TracedKernel* kernel : call.kernels) {  // an fprop tile's first side is its pixels
    const std::string name = lowercase(kernel->name);
    if (auto mapping = has(name, "fprop") ? mapping_in(name) : std::nullopt) {
      mapping->split_k = call.runs("split") ? 0 : 1;
      add_mapping(facts, *mapping);
      break;
    }
  }
  return facts;
}

}  // namespace warpline::torch
