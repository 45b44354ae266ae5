// The GEMMs of PyTorch, of Transformer Engine and of Megatron-LM.
#include "validation/import/kernel_names.hpp"
#include "validation/import/torch_operators.hpp"

namespace warpline::torch {
namespace {

/// This operator gives its scaling type in its fourth argument.
constexpr std::string_view kScaledV2 = "aten::_scaled_mm_v2";
constexpr std::string_view kEngineGemm = "tex_ts::te_gemm_ts";

struct ProductOperator {
  std::string_view name;
  std::size_t left = 0;  ///< the right operand follows it
  std::size_t bias = kAbsent;
  std::size_t offsets = kAbsent;  ///< where each group ends
};
constexpr auto kProducts = std::to_array<ProductOperator>({{"aten::mm"},
                                                           {"aten::bmm"},
                                                           {"aten::mv"},
                                                           {"aten::_int_mm"},
                                                           {"aten::_scaled_mm", 0, 4},
                                                           {kScaledV2, 0, 8},
                                                           {"aten::addmm", 1, 0},
                                                           {"aten::addmm_", 1},
                                                           {"aten::addmv", 1},
                                                           {"aten::addmv_", 1},
                                                           {"aten::_addmm_activation", 1, 0},
                                                           {"aten::baddbmm", 1},
                                                           {"aten::baddbmm_", 1},
                                                           {"aten::_grouped_mm", 0, 3, 2},
                                                           {"aten::_scaled_grouped_mm", 0, 5, 4},
                                                           {"aten::_scaled_grouped_mm_v2", 0, 9, 8},
                                                           {kEngineGemm}});

constexpr auto kLinearFunctions =
    std::to_array<std::string_view>({"_Linear", "_LayerNormLinear", "_LayerNormMLP",
                                     "LinearWithGradAccumulationAndAsyncCommunication"});

struct Product {
  Count m = 0;
  Count n = 0;
  Count k = 0;
  std::string_view type;
  Count batch = 1;
  Count groups = 1;
  GemmLayout layout = GemmLayout::nt;
  GemmEpilogue epilogue = GemmEpilogue::none;
  bool accumulates = false;
};

/// The tile in the name of the call's GEMM kernel, with m and n swapped to PyTorch's order.
std::optional<GemmMapping> traced_mapping(const Call& call, const Product& product) {
  for (const TracedKernel* kernel : call.kernels) {
    const std::string name = lowercase(kernel->name);
    std::optional<GemmMapping> mapping = is_gemm_kernel(name) ? mapping_in(name) : std::nullopt;
    if (!mapping) continue;
    std::swap(mapping->tile_m, mapping->tile_n);
    std::swap(mapping->cluster_m, mapping->cluster_n);
    // In Ampere's kernels, grid z is batch x split-K. Later kernels' names say only whether k is
    // split.
    if (is_ampere_kernel(name) && kernel->grid.size() == 3) {
      mapping->split_k = std::max<Count>(1, kernel->grid[2] / product.batch);
    } else if (!call.runs("splitk") && !call.runs("segment_k_on")) {
      mapping->split_k = 1;
    }
    return mapping;
  }
  return std::nullopt;
}

Facts facts_of(Product product, const Call& call) {
  if (product.type.empty()) return {};
  const std::string_view narrow = narrow_type_in(call.kernel_names());
  if (product.type == "fp32" && narrow == "tf32") product.type = narrow;
  Facts facts{{"op", "gemm"},
              {"impl", is_ampere_kernel(call.kernel_names()) ? "cublas_sm80" : "cublas"},
              {"dtype", std::string(product.type)},
              fact("m", product.m),
              fact("n", product.n),
              fact("k", product.k)};
  if (product.batch > 1) facts.push_back(fact("batch", product.batch));
  if (product.groups > 1) facts.push_back(fact("groups", product.groups));
  if (product.layout != GemmLayout::nt)
    facts.push_back({"layout", std::string(name(product.layout))});
  if (product.epilogue != GemmEpilogue::none)
    facts.push_back({"epilogue", std::string(name(product.epilogue))});
  if (product.accumulates) facts.push_back({"accumulate", "true"});
  if (const auto mapping = traced_mapping(call, product)) add_mapping(facts, *mapping);
  return facts;
}

/// `left` is [m, k] and `right` is [k, n]. Two transposed operands cost what two plain ones do.
GemmLayout layout_of(const Tensor& left, const Tensor& right) {
  const auto is_transposed = [](const Tensor& matrix) {
    const std::size_t last = matrix.rank() - 1;
    return matrix.strides[last - 1] == 1 && matrix.strides[last] != 1;
  };
  if (is_transposed(left)) return is_transposed(right) ? GemmLayout::nn : GemmLayout::tn;
  return is_transposed(right) ? GemmLayout::nt : GemmLayout::nn;
}

/// The exact type of an 8-bit or a 4-bit GEMM, judging by its scales.
std::string_view scaled_type(const Call& call, bool is_packed, const Product& product) {
  constexpr double kBlocksOf32 = 3;  // in PyTorch's ScalingType, where blocks of 128 follow
  const bool names_recipe = call.name.ends_with("_v2");
  const double recipe = names_recipe && !call.numbers(3).empty() ? call.numbers(3).front() : 0;
  const std::vector<std::string>& types = call.inputs.types;
  if (recipe == kBlocksOf32 || (types.size() > 2 && has(types[2], "e8m0")))
    return is_packed ? "mxfp4" : "mxfp8";
  if (is_packed) return "nvfp4";
  // "Whole" scales are per-tensor, per-row or per-column, as opposed to per-block.
  const auto has_whole_scales = [&](std::size_t place, Count lines) {
    const double scales = call.tensor(place).elements();
    return scales <= 1 || scales == real(lines);
  };
  const bool has_blocks =
      names_recipe ? recipe > kBlocksOf32
                   : !has(call.name, "grouped") &&
                         !(has_whole_scales(2, product.m) && has_whole_scales(3, product.n));
  return has_blocks ? "fp8_block" : "fp8";
}

GemmEpilogue epilogue_of(const ProductOperator& form, const Call& call) {
  constexpr std::size_t kUsesGelu = 5;
  if (call.name == "aten::_addmm_activation")
    return call.is_true(kUsesGelu) ? GemmEpilogue::bias_gelu : GemmEpilogue::bias_relu;
  return call.tensor(form.bias).rank() == 1 ? GemmEpilogue::bias : GemmEpilogue::none;
}

/// A 2-d operand holds all groups end to end: along m for the left operand, along n for the right,
/// or along k if both are 2-d.
void divide_in_groups(Product& product, const Tensor& left, const Tensor& right, Count groups) {
  if (left.rank() == 3 && right.rank() == 3) return;
  if (right.rank() == 3) {
    product.groups = right.sizes.front();
    return;
  }
  product.batch = left.rank() == 3 ? left.sizes.front() : groups;
  Count& shared = left.rank() == 3 ? product.n : product.k;
  shared = round_up(ceil_div(shared, product.batch), 16);  // the kernel needs aligned groups
}

Facts aten_product_case(const ProductOperator& form, const Call& call) {
  const Tensor left = call.tensor(form.left);
  Tensor right = call.tensor(form.left + 1);
  if (right.rank() == 1) right = {{right.sizes[0], 1}, {1, right.sizes[0]}, right.type};
  const bool is_grouped = form.offsets != kAbsent;
  const auto is_matrix = [](const Tensor& tensor) {
    return tensor.rank() == 2 || tensor.rank() == 3;
  };
  if (!is_matrix(left) || !is_matrix(right) || (!is_grouped && left.rank() != right.rank()))
    return {};
  const bool is_packed = !left.type.empty() && has(call.inputs.types[form.left], "Float4");
  Product product{.m = left.sizes[left.rank() - 2],
                  .n = right.sizes.back(),
                  .k = (is_packed ? 2 : 1) * left.sizes.back(),
                  .type = left.type,
                  .batch = left.rank() == 3 ? left.sizes.front() : 1,
                  .epilogue = epilogue_of(form, call)};
  if (!call.inputs.strides.empty()) product.layout = layout_of(left, right);
  if (is_packed || left.type == "fp8") product.type = scaled_type(call, is_packed, product);
  if (!is_grouped) return facts_of(product, call);
  divide_in_groups(product, left, right,
                   std::max<Count>(1, rounded(call.tensor(form.offsets).elements())));
  Facts facts = facts_of(product, call);
  if (!facts.empty() && left.rank() + right.rank() < 6)
    facts.push_back({kAssumed, "even groups, as the trace has no offsets"});
  return facts;
}

/// Transformer Engine 1 uses cuBLAS's argument order: the weights come first, and each operand has
/// a transpose flag. FP8 operands are recorded as bytes.
Facts engine_product_case(const Call& call) {
  enum Place : std::uint8_t {
    weights = 0,
    turns_weights = 4,
    turns_input = 9,
    result = 10,
    bias = 14,
    adds = 20
  };
  const Tensor operand = call.tensor(weights);
  const Tensor output = call.tensor(result);
  if (!operand || !output) return {};
  const Count n = output.sizes.back();
  const bool is_forward = call.is_true(turns_weights) || call.value(turns_weights).empty();
  return facts_of({.m = rounded(output.elements()) / n,
                   .n = n,
                   .k = rounded(operand.elements()) / n,
                   .type = operand.type == "int8" ? "fp8" : operand.type,
                   .layout = call.is_true(turns_input) ? GemmLayout::tn
                             : is_forward              ? GemmLayout::nt
                                                       : GemmLayout::nn,
                   .epilogue = call.tensor(bias) ? GemmEpilogue::bias : GemmEpilogue::none,
                   .accumulates = call.is_true(adds) && output.type == "fp32"},
                  call);
}

/// Whether a backward GEMM is the weight gradient, if its name tells. cuBLAS names the forward GEMM
/// TN, the input gradient NN, and the weight gradient NT.
std::optional<bool> sums_tokens(std::string_view kernel) {
  if (has_any(kernel, {"_nt_", "_ntn", "_ntt", "_nt\n"})) return true;
  if (has_any(kernel, {"_nn_", "_nnn", "_nnt", "_nn\n"})) return false;
  return std::nullopt;
}

}  // namespace

void add_mapping(Facts& facts, const GemmMapping& mapping) {
  Facts tile;
  for (const auto& field : GemmMapping::schema().fields()) {
    const Count value = std::get<Count>(field.get(mapping));
    if (real(value) > field.rule.max) return;
    if (value > 0) tile.push_back({field.name, std::to_string(value)});
  }
  facts.insert(facts.end(), tile.begin(), tile.end());
}

bool is_product(std::string_view name) { return entry_named(kProducts, name) != nullptr; }

Facts product_case(const Call& call) {
  if (call.name == kEngineGemm) return engine_product_case(call);
  return aten_product_case(*entry_named(kProducts, call.name), call);
}

/// torch.compile's GEMM template takes an optional bias, and then two operands with matching k.
Facts triton_product_case(const Call& call) {
  if (!has(call.name, "mm") || has(call.name, "attention")) return {};
  for (const std::size_t place : {0, 1}) {
    const Tensor left = call.tensor(place);
    const Tensor right = call.tensor(place + 1);
    if (left.rank() > 1 && right.rank() == left.rank() &&
        left.sizes.back() == right.sizes[right.rank() - 2])
      return aten_product_case({call.name, place, place == 1 ? 0 : kAbsent}, call);
  }
  return {};
}

bool is_linear_function(std::string_view name) { return contains(kLinearFunctions, name); }

/// These autograd functions launch their GEMMs themselves. Argument positions differ between
/// releases, so the weights are identified by shape. The backward pass starts at the last layer,
/// and computes each input gradient before the weight gradient.
Facts linear_function_case(const Call& call, Count earlier_gemms) {
  const std::string_view forward = call.name.substr(0, call.name.rfind("Backward"));
  if (!is_linear_function(forward) || !is_gemm_kernel(call.kernel_names())) return {};
  std::vector<Tensor> tensors = call.tensors();
  std::erase_if(tensors, [](const Tensor& one) { return one.rank() < 2 || !one.is_float(); });
  if (tensors.size() < 2) return {};
  const auto input_place = forward == "_Linear" ? tensors.end() - 1 : tensors.begin();
  const Tensor input = std::move(*input_place);
  tensors.erase(input_place);
  const bool is_backward = forward != call.name;
  const bool is_second =
      forward == "_LayerNormMLP" && (is_backward ? earlier_gemms < 2 : earlier_gemms > 0);
  const Tensor& weights = is_second ? tensors.back() : tensors.front();
  if (weights.rank() != 2 || tensors.front().sizes[1] != input.sizes.back()) return {};

  // Under sequence parallelism, either the input or the gradient has only this GPU's tokens.
  const Tensor gradient{call.inputs.gradient};
  const double graded =
      gradient ? gradient.elements() / real(std::max<Count>(gradient.sizes.back(), 1)) : 0;
  const double tokens =
      std::max(input.elements() / real(input.sizes.back()), std::min(graded, kLargestSide));
  const std::string_view narrow = narrow_type_in(call.kernel_names());
  Product product{rounded(tokens), weights.sizes[0], weights.sizes[1],
                  narrow.empty() ? input.type : narrow};
  if (!is_backward) return facts_of(product, call);
  const bool is_wide = narrow.empty() || narrow == "tf32";  // FP8 and FP4 keep a transposed copy
  if (sums_tokens(call.kernel_names()).value_or(earlier_gemms % 2 == 1)) {
    product = {product.n, product.k, product.m, product.type};
    product.layout = is_wide ? GemmLayout::tn : GemmLayout::nt;
    product.accumulates = call.runs("_tss_") || call.runs("gemm_bf16f32_");  // an FP32 result
  } else {
    std::swap(product.n, product.k);
    product.layout = is_wide ? GemmLayout::nn : GemmLayout::nt;
  }
  return facts_of(product, call);
}

}  // namespace warpline::torch
