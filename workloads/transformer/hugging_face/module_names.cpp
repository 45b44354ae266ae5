// Each list of spellings here starts with Llama's name, or the nearest equivalent.
#include <cctype>

#include <fmt/core.h>

#include "workloads/transformer/hugging_face/modules.hpp"

namespace warpline::hugging_face {
namespace {

constexpr std::string_view kStacks =
    "model.layers language_model.model.layers model.language_model.layers backbone.layers "
    "language_model.backbone.layers language_model.layers thinker.model.layers transformer.h "
    "transformer.blocks transformer.layers model.decoder.layers gpt_neox.layers";
constexpr std::string_view kAttentions = "self_attn attn attention self_attention mixer";
constexpr std::string_view kFeedForwards = "mlp feed_forward block_sparse_moe ffn mixer shared_mlp";
constexpr std::string_view kMixtures =
    "mlp.experts.0 feed_forward.experts.0 block_sparse_moe.experts.0 ffn.experts.0 mixer.experts.0 "
    "mlp.experts feed_forward.experts moe.experts.0 moe";
constexpr std::string_view kSharedExperts =
    "mlp.shared_experts mlp.shared_expert feed_forward.shared_expert ffn.shared_experts "
    "block_sparse_moe.shared_experts mixer.shared_experts mlp.shared_mlp share_expert shared_mlp";
constexpr std::string_view kUps = "up_proj gate_up_proj w1 fc1 c_fc dense_h_to_4h input_linear";
constexpr std::string_view kDowns = "down_proj w2 fc2 c_proj dense_4h_to_h output_linear";
constexpr std::string_view kOutputs = "o_proj out_proj c_proj dense wo wo_b";

/// The choices of a matrix's parent, and of the name of each matrix that is fused into it.
struct Naming {
  std::string_view parents;
  Names members;
};

Naming input_naming(const LayerSpec& layer) {
  switch (layer.mixer) {
    case MixerKind::latent_attention:
      if (layer.q_latent_dim == 0) return {kAttentions, {"q_proj wq", "kv_a_proj_with_mqa wkv_a"}};
      return {kAttentions, {"q_a_proj wq_a", "kv_a_proj_with_mqa wkv_a"}};
    case MixerKind::compressed_attention:
      return {kAttentions, {"q_a_proj wq_a", "kv_proj wkv"}};
    case MixerKind::gated_delta:
      return {"linear_attn", {"in_proj_qkv in_proj_qkvz in_proj q_proj"}};
    case MixerKind::mamba:
      return {"mamba mixer", {"in_proj"}};
    case MixerKind::convolution:
      return {"conv", {"in_proj"}};
    default:
      return {kAttentions,
              {"q_proj qkv_proj query_key_value c_attn wqkv Wqkv",
               "k_proj qkv_proj query_key_value c_attn wqkv Wqkv"}};
  }
}

Naming mixer_naming(const LayerSpec& layer, Matrix matrix) {
  const bool is_latent = layer.mixer == MixerKind::latent_attention;
  const bool has_query_latent =
      layer.q_latent_dim > 0 && (is_latent || layer.mixer == MixerKind::compressed_attention);
  if (layer.mixer == MixerKind::none) return {};
  if (matrix == Matrix::qkv) return input_naming(layer);
  if (matrix == Matrix::q_up && has_query_latent) return {kAttentions, {"q_b_proj wq_b"}};
  if (matrix == Matrix::kv_up && is_latent) return {kAttentions, {"kv_b_proj wkv_b"}};
  if (matrix == Matrix::indexer && layer.index.topk > 0 && !layer.index.shared &&
      layer.mixer != MixerKind::attention)
    return {kAttentions, {"indexer.wq_b"}};
  if (matrix != Matrix::attention_out) return {};
  const std::string_view parents = input_naming(layer).parents;
  return {parents, {parents == kAttentions ? kOutputs : "out_proj o_proj"}};
}

Naming naming_of(const LayerSpec& layer, Matrix matrix) {
  const bool is_dense = layer.feed_forward == FeedForwardKind::dense;
  const bool has_experts = layer.feed_forward == FeedForwardKind::experts;
  switch (matrix) {
    case Matrix::ffn_up:
    case Matrix::ffn_down:
      return is_dense ? Naming{kFeedForwards, {matrix == Matrix::ffn_up ? kUps : kDowns}}
                      : Naming();
    case Matrix::experts:
      return has_experts ? Naming{kMixtures, {kUps, kDowns}} : Naming();
    case Matrix::shared_up:
    case Matrix::shared_down:
      if (!has_experts || layer.shared_ffn == 0) return {};
      return {kSharedExperts, {matrix == Matrix::shared_up ? kUps : kDowns}};
    case Matrix::expert_latent:
      if (!has_experts || layer.expert_latent == 0) return {};
      return {kFeedForwards,
              {"fc1_latent_proj routed_expert_down_proj", "fc2_latent_proj routed_expert_up_proj"}};
    default:
      return mixer_naming(layer, matrix);
  }
}

/// Each part of Nemotron-H is its layer's "mixer".
std::string_view nemotron_parent(Matrix matrix, bool is_shared) {
  if (matrix == Matrix::experts) return "mixer.experts.0";
  return is_shared ? "mixer.shared_experts" : "mixer";
}

}  // namespace

ModuleNames::ModuleNames(const Model& model, const std::vector<std::string>& patterns)
    : model_(model), words_{"0", "model", "layers", "experts", "mlp"} {
  for (const std::string& pattern : patterns) {
    std::string word;
    for (const char letter : pattern + ' ') {
      if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
        word += letter;
      } else if (!word.empty()) {
        words_.insert(std::exchange(word, {}));
      }
    }
  }
  if (words_.contains("w")) words_.insert({"w1", "w2"});  // as in "w[123]"
}

Names ModuleNames::in_use(std::string_view choices) const {
  Names all = split(choices, ' ');
  const auto is_unused = [&](std::string_view choice) {
    return !std::ranges::all_of(split(choice, '.'),
                                [&](auto word) { return words_.contains(word); });
  };
  all.erase(std::remove_if(all.begin() + 1, all.end(), is_unused), all.end());
  return all;
}

std::vector<Module> ModuleNames::of(const LayerSpec& layer, Count index, Matrix matrix) const {
  const Naming naming = naming_of(layer, matrix);
  if (naming.members.empty()) return {};
  Names parents = in_use(naming.parents);
  const bool is_shared = matrix == Matrix::shared_up || matrix == Matrix::shared_down;
  if (model_.name_of_key("shared_ffn") == "intermediate_size") {  // Gemma 4: "mlp" is dense
    if (is_shared) parents = {"mlp"};
    if (matrix == Matrix::experts) parents = {"experts.0", "experts", "moe.experts.0"};
  }
  if (!model_.pattern.empty()) parents = {nemotron_parent(matrix, is_shared)};

  std::vector<ModuleName> stacks;
  for (const std::string_view stack : in_use(kStacks))
    stacks.push_back({fmt::format("{}.", stack), index});
  if (words_.contains("wq_a") || words_.contains("ffn")) stacks.push_back({"layers.", index});
  if (index == model_.layers && words_.contains("mtp")) stacks.push_back({"mtp.layers.", 0});
  std::vector<Module> members;
  for (const std::string_view member : naming.members) {
    Module& names = members.emplace_back();
    for (const std::string_view own : in_use(member)) {
      for (const std::string_view parent : parents) {
        for (const ModuleName& stack : stacks)
          names.push_back({stack.before, stack.layer, fmt::format(".{}.{}", parent, own)});
      }
    }
  }
  return members;
}

}  // namespace warpline::hugging_face
