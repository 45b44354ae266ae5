#include "validation/import/torch_operators.hpp"

namespace warpline {
namespace {

// The arguments' places are those of PyTorch's native_functions.yaml, and of flash-attn's own ops.

constexpr std::size_t kAbsent = 1000;  // the place of an argument that an operator does not have

/// This operator gives its scaling type in its fourth argument.
constexpr std::string_view kScaledV2 = "aten::_scaled_mm_v2";
/// Every FlashAttention release has this function, but its arguments move between releases.
constexpr std::string_view kFlashFunction = "FlashAttnFunc";

/// The operators with "add" in their names take a bias first, and then the two operands.
constexpr auto kProducts = std::to_array<std::string_view>(
    {"aten::mm", "aten::bmm", "aten::_scaled_mm", kScaledV2, "aten::addmm", "aten::addmm_",
     "aten::_addmm_activation", "aten::baddbmm", "aten::baddbmm_"});

struct AttentionOperator {
  std::string_view name;
  std::size_t query;  ///< keys and values follow it. It is 1 in backward, after the gradient
  std::size_t dropout;
  std::size_t causal;
  bool heads_first;  ///< [batch, heads, tokens, size], and not [batch, tokens, heads, size]
  std::size_t window = kAbsent;   ///< its reach to the left and then the right, or a list of both
  std::size_t lengths = kAbsent;  ///< the first of the tensors that make sequences ragged or paged
  std::size_t lengths_end = kAbsent;
};
constexpr auto kAttentions = std::to_array<AttentionOperator>(
    {{"aten::scaled_dot_product_attention", 0, 4, 5, true},
     {"aten::_scaled_dot_product_flash_attention", 0, 3, 4, true},
     {"aten::_scaled_dot_product_efficient_attention", 0, 5, 6, true},
     {"aten::_scaled_dot_product_cudnn_attention", 0, 5, 6, true},
     {"aten::_flash_attention_forward", 0, 7, 8, false, 11},
     {"flash_attn::_flash_attn_forward", 0, 3, 5, false, 6},
     {"flash_attn_3::fwd", 0, kAbsent, 24, false, 25, 7, 17},
     {kFlashFunction, 0, kAbsent, kAbsent, false},
     {"aten::_scaled_dot_product_flash_attention_backward", 1, 10, 11, true},
     {"aten::_scaled_dot_product_efficient_attention_backward", 1, 9, 11, true},
     {"aten::_scaled_dot_product_cudnn_attention_backward", 1, 13, 14, true},
     {"aten::_flash_attention_backward", 1, 10, 11, false, 15},
     {"flash_attn::_flash_attn_backward", 1, 9, 11, false, 12},
     {"flash_attn_3::bwd", 1, kAbsent, 16, false, 17, 9, 13}});

constexpr auto kElementwise = std::to_array<Alias>({{"aten::add", "residual"},
                                                    {"aten::add_", "residual"},
                                                    {"aten::mul", "residual"},
                                                    {"aten::mul_", "residual"},
                                                    {"aten::gelu", "activation"},
                                                    {"aten::silu", "activation"},
                                                    {"aten::native_layer_norm", "norm"},
                                                    {"aten::_fused_rms_norm", "norm"}});

constexpr auto kTypes = std::to_array<Alias>({{"c10::BFloat16", "bf16"},
                                              {"c10::Half", "fp16"},
                                              {"float", "fp32"},
                                              {"c10::Float8_e4m3fn", "fp8"},
                                              {"c10::Float8_e5m2", "fp8"},
                                              {"c10::Float4_e2m1fn_x2", "nvfp4"}});

template <class Table, class Member>
auto entry_in(const Table& table, std::string_view name, Member member) {
  const auto* found = std::ranges::find(table, name, member);
  return found == table.end() ? nullptr : found;
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

template <class Item>
Item at(const std::vector<Item>& items, std::size_t index) {
  return index < items.size() ? items[index] : Item();
}

/// The tensor's sizes; empty if any is out of range.
Counts tensor_at(const OperatorInputs& inputs, std::size_t index) {
  const Counts sizes = at(inputs.sizes, index);
  const auto is_side = [](Count side) { return side > 0 && real(side) <= kLargestSide; };
  return std::ranges::all_of(sizes, is_side) ? sizes : Counts();
}

std::string_view type_at(const OperatorInputs& inputs, std::size_t index) {
  const Alias* type = entry_in(kTypes, at(inputs.types, index), &Alias::spelling);
  return type == nullptr ? std::string_view() : type->name;
}

bool is_16_bit(std::string_view type) { return type == "bf16" || type == "fp16"; }

Assignment fact(const char* name, Count value) { return {name, std::to_string(value)}; }

/// "[4, 0]" gives 4 and 0, and "4" gives 4.
std::vector<double> numbers_at(const OperatorInputs& inputs, std::size_t index) {
  std::string text = at(inputs.values, index);
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  std::vector<double> numbers;
  for (const std::string_view item : split(text, ',')) {
    if (const auto number = parse_number(item)) numbers.push_back(*number);
  }
  return numbers;
}

bool is_flag_at(const OperatorInputs& inputs, std::size_t index) {
  return contains(Names{"True", "False"}, at(inputs.values, index));
}

/// Whether the scales there are one for the tensor, or one for each of its `lines`.
bool has_whole_scales(const OperatorInputs& inputs, std::size_t index, Count lines) {
  double scales = 1;
  for (const Count side : tensor_at(inputs, index)) scales *= real(side);
  return scales == 1 || scales == real(lines);
}

/// The exact type of an fp8 or nvfp4 GEMM, judging by its scales.
std::string scaled_type(std::string_view name, const OperatorInputs& inputs,
                        const std::string& type, Count m, Count n) {
  constexpr double kBlocksOf32 = 3;  // in PyTorch's ScalingType, where blocks of 128 follow
  const double recipe = name == kScaledV2 ? at(numbers_at(inputs, 3), 0) : 0;
  if (recipe == kBlocksOf32 || has(at(inputs.types, 2), "e8m0"))
    return type == "fp8" ? "mxfp8" : "mxfp4";
  const bool has_blocks = name == kScaledV2
                              ? recipe > kBlocksOf32
                              : !has_whole_scales(inputs, 2, m) || !has_whole_scales(inputs, 3, n);
  return type == "fp8" && has_blocks ? "fp8_block" : type;
}

Facts product_case(std::string_view name, const OperatorInputs& inputs, std::string_view kernels) {
  const std::size_t first = has(name, "add") ? 1 : 0;
  const Counts left = tensor_at(inputs, first);
  const Counts right = tensor_at(inputs, first + 1);
  std::string type(type_at(inputs, first));
  if (left.size() < 2 || left.size() > 3 || right.size() != left.size() || type.empty()) return {};
  const Count packed = type == "nvfp4" ? 2 : 1;
  if (has(name, "scaled") && (type == "fp8" || type == "nvfp4"))
    type = scaled_type(name, inputs, type, left[left.size() - 2], right.back());
  if (type == "fp32" && (has(kernels, "tf32") || has(kernels, "s1688gemm"))) type = "tf32";
  Facts facts{{"op", "gemm"},          {"impl", "cublas"},
              {"dtype", type},         fact("m", left[left.size() - 2]),
              fact("n", right.back()), fact("k", packed * left.back())};
  if (left.size() == 3) facts.push_back(fact("batch", left.front()));
  return facts;
}

/// Empty for kernels that are no fused attention, as the math backend's are.
std::string_view attention_library(std::string_view kernels) {
  if (has(kernels, "cudnn")) return "cudnn";
  // PyTorch's own copy of FlashAttention-2 takes no sm90 path, whatever its kernels' names hold.
  if (has(kernels, "pytorch_flash")) return "fa2";
  if (has(kernels, "flash") && has(kernels, "sm100")) return "fa4";
  if (has(kernels, "flash"))
    return has(kernels, "sm90") || has(kernels, "compute_attn_ws") ? "fa3" : "fa2";
  // The memory-efficient kernel is built as FlashAttention-2 is.
  return has(kernels, "fmha") || has(kernels, "attention") ? "fa2" : "";
}

/// FlashAttnFunc's first flag is `causal`, and its first pair of numbers the window.
AttentionOperator with_flash_arguments(AttentionOperator form, const OperatorInputs& inputs) {
  for (std::size_t index = inputs.values.size(); index-- > 0;) {
    if (is_flag_at(inputs, index)) form.causal = index;
    if (numbers_at(inputs, index).size() == 2) form.window = index;
  }
  if (form.causal == 5) form.dropout = 3;  // FlashAttention-2's: q, k, v, dropout, scale, causal
  return form;
}

std::optional<AttentionOperator> attention_form(std::string_view name,
                                                const OperatorInputs& inputs) {
  const AttentionOperator* form = entry_in(kAttentions, name, &AttentionOperator::name);
  if (form == nullptr) return std::nullopt;
  return name == kFlashFunction ? with_flash_arguments(*form, inputs) : *form;
}

struct Mask {
  bool causal = false;
  Count window = 0;
};

/// Nothing for a window that reaches further one way than the other, which the model does not have.
std::optional<Mask> mask_of(const AttentionOperator& form, const OperatorInputs& inputs,
                            Count tokens) {
  std::vector<double> sides = numbers_at(inputs, form.window);
  if (sides.size() == 1)
    std::ranges::copy(numbers_at(inputs, form.window + 1), std::back_inserter(sides));
  const auto reach = [&](std::size_t side) {
    const bool is_bounded = side < sides.size() && sides[side] >= 0 && sides[side] < real(tokens);
    return is_bounded ? rounded(sides[side]) : tokens;
  };
  const bool causal = at(inputs.values, form.causal) == "True" || reach(1) == 0;
  if (!causal && reach(0) != reach(1)) return std::nullopt;
  return Mask{causal, reach(0) < tokens ? reach(0) + 1 : 0};  // + 1 for the query's own key
}

bool is_dense(const AttentionOperator& form, const OperatorInputs& inputs) {
  for (std::size_t index = form.lengths; index < form.lengths_end; ++index) {
    if (!tensor_at(inputs, index).empty()) return false;
  }
  return true;
}

Facts attention_case(const AttentionOperator& form, const OperatorInputs& inputs,
                     std::string_view kernels) {
  const Counts query = tensor_at(inputs, form.query);
  const Counts key = tensor_at(inputs, form.query + 1);
  const Counts value = tensor_at(inputs, form.query + 2);
  const std::string type(type_at(inputs, form.query));
  const std::string_view impl = attention_library(kernels);
  if (query.size() != 4 || key.size() != 4 || value.size() != 4 || !is_16_bit(type) ||
      impl.empty() || !is_dense(form, inputs)) {
    return {};
  }
  const std::size_t heads = form.heads_first ? 1 : 2;
  const std::size_t tokens = 3 - heads;
  const std::optional<Mask> mask = mask_of(form, inputs, std::max(query[tokens], key[tokens]));
  if (!mask) return {};
  Facts facts{{"op", "attention"},
              {"impl", std::string(impl)},
              {"dtype", type},
              fact("batch", query[0]),
              fact("q_len", query[tokens]),
              fact("kv_len", key[tokens]),
              fact("heads", query[heads]),
              fact("kv_heads", key[heads]),
              fact("head_dim", query[3]),
              {"causal", mask->causal ? "true" : "false"},
              {"varlen", "false"}};
  if (mask->window > 0) facts.push_back(fact("window", mask->window));
  if (value[3] != query[3]) facts.push_back(fact("v_head_dim", value[3]));
  if (form.query == 1) facts.push_back({"pass", "backward"});
  if (parse_number(at(inputs.values, form.dropout)).value_or(0) > 0)
    facts.insert(facts.end(), {{"dropout", "fused"}, {"bits", "8"}});
  return facts;
}

/// Matches only kernels that run as the model's do: vectorised, on whole 16-bit tensors.
Facts elementwise_case(std::string_view function, const OperatorInputs& inputs,
                       std::string_view kernels) {
  const Counts sizes = tensor_at(inputs, 0);
  if (sizes.empty() || !is_16_bit(type_at(inputs, 0)) || !has(kernels, "vectorized")) return {};
  if (function == "residual" && (tensor_at(inputs, 1) != sizes || !is_16_bit(type_at(inputs, 1))))
    return {};
  double rows = 1;
  for (const Count side : std::span(sizes).first(sizes.size() - 1)) rows *= real(side);
  if (rows > kLargestSide) return {};
  return {{"op", "elementwise"},
          {"function", std::string(function)},
          fact("rows", rounded(rows)),
          fact("columns", sizes.back()),
          {"warm", "true"}};
}

/// Takes PyTorch's name for the type, and returns 0 if it is unknown.
Count element_bytes(std::string_view type) {
  if (contains(Names{"Byte", "Char", "Bool", "Float4_e2m1fn_x2"}, type) ||
      type.starts_with("Float8_"))
    return 1;
  if (contains(Names{"BFloat16", "Half", "Short"}, type)) return 2;
  if (contains(Names{"Float", "Int"}, type)) return 4;
  return contains(Names{"Double", "Long"}, type) ? 8 : 0;
}

}  // namespace

OperatorRole role_of(std::string_view name) {
  if (contains(kProducts, name) || entry_in(kAttentions, name, &AttentionOperator::name) != nullptr)
    return OperatorRole::product;
  const bool is_elementwise = entry_in(kElementwise, name, &Alias::spelling) != nullptr;
  return is_elementwise ? OperatorRole::elementwise : OperatorRole::unknown;
}

bool lacks_values(std::string_view name, const OperatorInputs& inputs) {
  if (name == kScaledV2) return numbers_at(inputs, 3).empty();
  const auto attention = attention_form(name, inputs);
  return attention && !is_flag_at(inputs, attention->causal);
}

Facts case_of(std::string_view name, const OperatorInputs& inputs, std::string_view kernels) {
  const std::string lower = lowercase(kernels);
  Facts facts;
  if (contains(kProducts, name)) {
    facts = product_case(name, inputs, lower);
  } else if (const auto attention = attention_form(name, inputs)) {
    facts = attention_case(*attention, inputs, lower);
  } else if (const auto* stream = entry_in(kElementwise, name, &Alias::spelling)) {
    facts = elementwise_case(stream->name, inputs, lower);
  }
  if (!facts.empty()) facts.push_back({"sustained", "true"});  // as whole models run
  return facts;
}

Facts case_of(const TracedCollective& collective) {
  constexpr auto kKinds = std::to_array<Alias>({{"allreduce", "all_reduce"},
                                                {"allgather", "all_gather"},
                                                {"all_gather", "all_gather"},
                                                {"reduce_scatter", "reduce_scatter"},
                                                {"all_to_all", "all_to_all"}});
  const auto* kind = std::ranges::find_if(
      kKinds, [&](const Alias& one) { return has(collective.name, one.spelling); });
  const Count bytes = element_bytes(collective.type);
  if (kind == kKinds.end() || bytes == 0 || collective.ranks < 2 || collective.elements < 1 ||
      real(collective.elements) > kMostElements) {
    return {};
  }
  return {{"op", "collective"},
          {"impl", "nccl"},
          {"kind", std::string(kind->name)},
          fact("gpus", collective.ranks),
          fact("bytes", bytes * collective.elements)};
}

}  // namespace warpline
