// Fused attention, as PyTorch, flash-attn, xFormers and Transformer Engine call it.
#include "validation/import/torch_operators.hpp"

namespace warpline::torch {
namespace {

/// Marks an argument whose position differs between releases. seek_arguments() finds it by value.
constexpr std::size_t kSought = kAbsent + 1;
constexpr std::string_view kEngineAttention = "FusedAttnFunc";

struct AttentionOperator {
  std::string_view name;
  std::size_t query = 0;  ///< keys and values follow it
  std::size_t dropout = kAbsent;
  std::size_t causal = kSought;
  bool heads_first = false;  ///< [batch, heads, tokens, size], and not [batch, tokens, heads, size]
  std::size_t window = kAbsent;  ///< its reach to the left and then the right, or a list of both
  std::size_t bias = kAbsent;    ///< a tensor that is added to the scores
  std::size_t starts = kAbsent;  ///< where each sequence starts, if they are packed end to end
  std::size_t pages = kAbsent;   ///< the first of the tensors that make a cache paged or part full
  std::size_t pages_end = kAbsent;
};
constexpr auto kAttentions = std::to_array<AttentionOperator>(
    {{"aten::scaled_dot_product_attention", 0, 4, 5, true, kAbsent, 3},
     {"aten::_scaled_dot_product_flash_attention", 0, 3, 4, true},
     {"aten::_scaled_dot_product_efficient_attention", 0, 5, 6, true, kAbsent, 3},
     {"aten::_scaled_dot_product_cudnn_attention", 0, 5, 6, true, kAbsent, 3},
     {"aten::_flash_attention_forward", 0, 7, 8, false, 11, kAbsent, 3},
     {"aten::_efficient_attention_forward", 0, 8, 9, false, kAbsent, 3},
     {"aten::_scaled_dot_product_flash_attention_backward", 1, 10, 11, true},
     {"aten::_scaled_dot_product_efficient_attention_backward", 1, 9, 11, true, kAbsent, 4},
     {"aten::_scaled_dot_product_cudnn_attention_backward", 1, 13, 14, true, kAbsent, 8},
     {"aten::_flash_attention_backward", 1, 10, 11, false, 15, kAbsent, 6},
     {"aten::_efficient_attention_backward", 1, 11, 14, false, kAbsent, 4},
     {"flash_attn::_flash_attn_forward", 0, 3, 5, false, 6},
     {"flash_attn::_flash_attn_backward", 1, 9, 11, false, 12},
     {"flash_attn::_flash_attn_varlen_forward", 0, 7, 9, false, 10, kAbsent, 3},
     {"flash_attn::_flash_attn_varlen_backward", 1, 13, 15, false, 16, kAbsent, 9},
     {"flash_attn_3::fwd", 0, kAbsent, 24, false, 25, kAbsent, 7, 10, 17},
     {"flash_attn_3::bwd", 1, kAbsent, 16, false, 17, kAbsent, 9, 11, 13},
     {.name = "FlashAttnFunc"},
     {.name = "FlashAttnVarlenFunc", .starts = 3},
     {.name = "xformers_flash::flash_fwd"},
     {.name = "xformers_flash::flash_bwd", .query = 2},
     {.name = "xformers_flash3::flash_fwd"},
     {.name = "xformers_flash3::flash_bwd", .query = 2},
     {"xformers::efficient_attention_forward_cutlass", 0, 7, 9, false, kAbsent, 3},
     {.name = kEngineAttention, .query = kSought, .causal = kAbsent}});

/// Empty if the kernels are not fused attention, as with PyTorch's math backend.
std::string_view attention_library(std::string_view kernels) {
  if (has(kernels, "cudnn")) return "cudnn";
  // PyTorch's own copy of FlashAttention-2 takes no sm90 path, whatever its kernels' names hold.
  if (has(kernels, "pytorch_flash")) return "fa2";
  if (has(kernels, "flash") && has(kernels, "sm100")) return "fa4";
  if (has(kernels, "flash")) return has_any(kernels, {"sm90", "compute_attn_ws"}) ? "fa3" : "fa2";
  if (has_any(kernels, {"fmha_cutlass", "attention_kernel_b"})) return "xformers";
  return has_any(kernels, {"fmha", "attention"}) ? "fa2" : "";
}

/// In every release, the first flag after the tensors is `causal`, and the first pair of numbers is
/// the window. FlashAttention-2 has its dropout and its scale just before the flag.
void seek_arguments(AttentionOperator& form, const Call& call) {
  if (form.query == kSought) {
    for (std::size_t place = call.inputs.sizes.size(); place-- > 0;) {
      if (call.tensor(place).rank() > 2) form.query = place;
    }
  }
  if (form.causal != kSought) return;
  for (std::size_t place = call.inputs.values.size(); place-- > form.query;) {
    if (call.is_flag(place)) form.causal = place;
    if (call.numbers(place).size() == 2) form.window = place;
  }
  if (form.causal == (form.starts == kAbsent ? 5 : 9)) form.dropout = form.causal - 2;
}

std::optional<AttentionOperator> attention_form(const Call& call) {
  const AttentionOperator* listed =
      entry_named(kAttentions, call.name.substr(0, call.name.rfind("Backward")));
  if (listed == nullptr) return std::nullopt;
  AttentionOperator form = *listed;
  seek_arguments(form, call);
  return form;
}

struct Mask {
  bool causal = false;
  Count window = 0;
};

/// Returns nothing for a non-causal window with unequal sides, which is not modelled.
std::optional<Mask> mask_of(const AttentionOperator& form, const Call& call, Count tokens) {
  std::vector<double> sides = call.numbers(form.window);
  if (sides.size() == 1)
    std::ranges::copy(call.numbers(form.window + 1), std::back_inserter(sides));
  const auto reach = [&](std::size_t side) {
    const bool is_bounded = side < sides.size() && sides[side] >= 0 && sides[side] < real(tokens);
    return is_bounded ? rounded(sides[side]) : tokens;
  };
  const bool causal = call.is_true(form.causal) || reach(1) == 0 || form.name == kEngineAttention;
  if (!causal && reach(0) != reach(1)) return std::nullopt;
  return Mask{causal, reach(0) < tokens ? reach(0) + 1 : 0};  // + 1 for the query's own key
}

/// Q, K or V as [batch, tokens, heads, size]; empty if it is not one.
Counts tokens_first(const AttentionOperator& form, const Call& call, std::size_t place) {
  Counts sizes = call.tensor(place).sizes;
  const Count sequences = rounded(call.tensor(form.starts).elements()) - 1;
  if (sizes.size() == 3 && sequences > 0)
    return {sequences, ceil_div(sizes[0], sequences), sizes[1], sizes[2]};
  if (sizes.size() != 4) return {};
  if (form.heads_first) std::swap(sizes[1], sizes[2]);
  // Transformer Engine may put the token dim first. Its second argument is the number of tokens.
  if (form.name == kEngineAttention && call.counts(1) == Counts{call.tensor(form.query).sizes[0]})
    std::swap(sizes[0], sizes[1]);
  return sizes;
}

bool has_whole_cache(const AttentionOperator& form, const Call& call) {
  for (std::size_t place = form.pages; place < form.pages_end; ++place) {
    if (call.tensor(place)) return false;
  }
  return true;
}

}  // namespace

bool is_attention(std::string_view name) { return entry_named(kAttentions, name) != nullptr; }

bool lacks_mask(const Call& call) {
  const auto form = attention_form(call);
  return form && form->causal != kAbsent && call.value(form->causal).empty();
}

Facts attention_case(const Call& call) {
  const auto form = attention_form(call);
  if (!form || !call.tensor(form->query)) return {};
  const Counts query = tokens_first(*form, call, form->query);
  const Counts key = tokens_first(*form, call, form->query + 1);
  const Counts value = tokens_first(*form, call, form->query + 2);
  const std::string_view type = call.tensor(form->query).type;
  const std::string_view impl = attention_library(call.kernel_names());
  const bool has_type = type == "bf16" || type == "fp16" || (type == "fp32" && impl == "xformers");
  if (query.empty() || key.empty() || value.empty() || !has_type || impl.empty() ||
      !has_whole_cache(*form, call)) {
    return {};
  }
  const std::optional<Mask> mask = mask_of(*form, call, std::max(query[1], key[1]));
  if (!mask) return {};
  const bool is_packed = call.tensor(form->query).rank() == 3;
  Facts facts{{"op", "attention"},
              {"impl", std::string(impl)},
              {"dtype", std::string(type)},
              fact("batch", query[0]),
              fact("q_len", query[1]),
              fact("kv_len", key[1]),
              fact("heads", query[2]),
              fact("kv_heads", key[2]),
              fact("head_dim", query[3]),
              {"causal", mask->causal ? "true" : "false"},
              {"varlen", is_packed ? "true" : "false"}};
  if (mask->window > 0) facts.push_back(fact("window", mask->window));
  if (value[3] != query[3]) facts.push_back(fact("v_head_dim", value[3]));
  if (has_any(call.name, {"ackward", "bwd"})) facts.push_back({"pass", "backward"});
  if (call.is_true(form->dropout)) facts.insert(facts.end(), {{"dropout", "fused"}, {"bits", "8"}});
  if (call.tensor(form->bias).rank() > 1) facts.push_back({"score_bias", "true"});
  if (form->name == kEngineAttention) {
    facts.push_back({kAssumed, "a causal mask, as the trace does not record which it has"});
  } else if (is_packed && query[0] > 1) {
    facts.push_back({kAssumed, "sequences of one length, as the trace does not have theirs"});
  }
  return facts;
}

}  // namespace warpline::torch
