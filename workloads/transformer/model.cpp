#include "workloads/transformer/model.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "workloads/transformer/checks.hpp"

namespace warpline {
namespace {

constexpr double kMostLayers = 4096;
constexpr std::string_view kPatternMarks = "*-ME";

void tidy_layers(Counts& list, std::string_view name, Count layers) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
  if (list.empty() || list.back() < layers) return;
  throw ModelConflict(
      fmt::format("{} has '{}', and layers run from 0 to {}", name, list.back(), layers - 1),
      {name, "layers"});
}

void complete_attention(Model& model) {
  if (model.kv_heads == 0 || model.is_latent()) model.kv_heads = model.heads;
  require_multiple(model.heads, "heads", model.kv_heads, "kv_heads");
  if (model.head_dim == 0) {
    if (model.is_latent()) require_key(model.head_dim, "head_dim");
    require_multiple(model.hidden, "hidden", model.heads, "heads", "with no head_dim, ");
    model.head_dim = model.hidden / model.heads;
  }
  if (model.is_latent() && model.rope_dim >= model.head_dim) {
    throw ModelConflict(fmt::format("rope_dim '{}' is a part of head_dim '{}', and so must be less",
                                    model.rope_dim, model.head_dim),
                        {"rope_dim", "head_dim"});
  }
  if (!model.is_latent() && model.q_latent_dim + model.rope_dim > 0) require_key(0, "latent_dim");
  if (model.v_head_dim == 0) model.v_head_dim = model.head_dim - model.rope_dim;
  if (model.chunked || !model.global_layers.empty()) require_key(model.window, "window");
  tidy_layers(model.global_layers, "global_layers", model.layers);
}

void complete_experts(Model& model) {
  tidy_layers(model.dense_layers, "dense_layers", model.layers);
  if (model.experts == 0 || !model.dense_layers.empty()) require_key(model.ffn, "ffn");
  if (model.topk + model.expert_ffn + model.shared_ffn > 0) require_key(model.experts, "experts");
  if (model.experts == 0) return;
  require_key(model.topk, "topk");
  require_key(model.expert_ffn, "expert_ffn");
  require_at_most(model.topk, "topk", model.experts, "experts");
  require_multiple(model.experts, "experts", model.expert_groups, "expert_groups");
  require_at_most(model.topk_groups, "topk_groups", model.expert_groups, "expert_groups");
  const Count reachable = model.experts / model.expert_groups * model.topk_groups;
  if (model.topk <= reachable) return;
  throw ModelConflict(fmt::format("topk '{}' is more than the {} experts in topk_groups '{}'",
                                  model.topk, reachable, model.topk_groups),
                      {"topk", "experts", "topk_groups"});
}

void complete_pattern(const Model& model) {
  if (model.mamba.heads > 0 && model.pattern.empty()) require_key(0, "pattern");
  if (model.pattern.empty()) return;
  if (const std::size_t odd = model.pattern.find_first_not_of(kPatternMarks);
      odd != std::string::npos) {
    throw InputError(fmt::format("pattern has '{}' at layer {}; it takes * for attention, - for "
                                 "feed-forward, E for experts and M for Mamba-2",
                                 model.pattern[odd], odd),
                     "pattern");
  }
  if (std::ssize(model.pattern) != model.layers) {
    throw InputError(fmt::format("pattern lists {} layers, and the model has {}",
                                 model.pattern.size(), model.layers),
                     "pattern");
  }
  if (contains(model.pattern, 'M')) require_key(model.mamba.heads, "mamba_heads");
  if (contains(model.pattern, 'E')) require_key(model.experts, "experts");
  require_multiple(model.mamba.heads, "mamba_heads", model.mamba.groups, "mamba_groups");
}

}  // namespace

const Choices& choices_of(Part /*tag*/) {
  static const Choices choices{
      {"qkv", "attention_out", "ffn", "experts", "shared_experts", "head"}};
  return choices;
}

const Schema<Model>& Model::schema() {
  using M = Model;
  constexpr Rule kWidth = between(1, 4194304);
  constexpr Rule kFew = between(1, 65536);
  constexpr Rule kHead = between(1, 4096);
  constexpr Rule kLayers = automatic(between(0, kMostLayers));
  static const auto schema =
      Schema<M>()
          .add("layers", &M::layers, "transformer blocks", required(between(1, kMostLayers)))
          .add("hidden", &M::hidden, "width of the residual stream", required(kWidth))
          .add("vocab", &M::vocab, "tokens of the vocabulary", required(kWidth))
          .add("tied_embeddings", &M::tied_embeddings,
               "the output head shares the embedding's weights")
          .add("heads", &M::heads, "query heads", required(kFew))
          .add("kv_heads", &M::kv_heads, "key and value heads (default heads)", automatic(kFew))
          .add("head_dim", &M::head_dim, "width of a query or key (default hidden / heads)",
               automatic(kHead))
          .add("v_head_dim", &M::v_head_dim, "width of a value (default head_dim - rope_dim)",
               automatic(kHead))
          .add("rope", &M::rope, "queries and keys are rotated by their position")
          .add("qk_norm", &M::qk_norm, "queries and keys are normalised")
          .add("latent_dim", &M::latent_dim, "MLA: width of the compressed keys and values",
               between(0, kHead.max))
          .add("q_latent_dim", &M::q_latent_dim, "MLA: width of the compressed query; 0 for none",
               between(0, kWidth.max))
          .add("rope_dim", &M::rope_dim,
               "MLA: the part of head_dim that is rotated and cached separately",
               between(0, kHead.max))
          .add("window", &M::window, "tokens that a local layer attends to",
               between(0, kLargestSide))
          .add("chunked", &M::chunked, "the window is a fixed chunk instead of sliding")
          .add("global_layers", &M::global_layers, "layers that ignore the window, numbered from 0",
               kLayers)
          .add("ffn", &M::ffn, "width of a dense feed-forward layer", between(0, kWidth.max))
          .add("gated", &M::gated, "feed-forward layers have a gate, and so three matrices")
          .add("experts", &M::experts, "routed experts of a layer", between(0, kFew.max))
          .add("topk", &M::topk, "experts that a token takes", between(0, kFew.max))
          .add("expert_ffn", &M::expert_ffn, "width of a routed expert", between(0, kWidth.max))
          .add("shared_ffn", &M::shared_ffn, "width of all shared experts together",
               between(0, kWidth.max))
          .add("expert_groups", &M::expert_groups, "groups that the experts form", kFew)
          .add("topk_groups", &M::topk_groups, "groups that a token's experts may lie in", kFew)
          .add("dense_layers", &M::dense_layers, "layers without experts, numbered from 0", kLayers)
          .add("pattern", &M::pattern,
               "a hybrid's layers: * attention, - feed-forward, E experts, M Mamba-2", automatic())
          .nest("mamba_", &M::mamba, Mamba::schema())
          .add("dtype", &M::dtype, "type of the linear layers")
          .add("kv_dtype", &M::kv_dtype, "type of the KV cache (default 16-bit)",
               {.optional = true})
          .add("unquantized", &M::unquantized, "parts that stay 16-bit", automatic())
          .add("unquantized_layers", &M::unquantized_layers, "layers that stay 16-bit", kLayers)
          .add("first_bf16", &M::first_bf16, "first layers that FP4 training keeps in BF16",
               between(0, kMostLayers))
          .add("last_bf16", &M::last_bf16, "last layers that FP4 training keeps in BF16",
               between(0, kMostLayers))
          .add("encoder", &M::encoder, "it has no causal mask, no cache and no decode step")
          .add("residual_streams", &M::residual_streams,
               "residual streams that hyper-connections mix", between(1, 64))
          .add("residual_saved_every", &M::residual_saved_every,
               "attention residuals: layers between saved residuals; 0 for none",
               between(0, kMostLayers))
          .add("layer_input", &M::layer_input,
               "width of the embedding that each layer has of its own", between(0, 65536))
          .add("layer_input_vocab", &M::layer_input_vocab,
               "rows of those embeddings (default vocab)", automatic(kWidth))
          .add("draft_layers", &M::draft_layers, "multi-token prediction layers",
               between(0, kMostLayers))
          .nest("head_", &M::head_type, MatrixType::schema());
  return schema;
}

void Model::complete() {
  require_key(layers, "layers");
  require_key(hidden, "hidden");
  require_key(vocab, "vocab");
  require_key(heads, "heads");
  complete_attention(*this);
  complete_experts(*this);
  complete_pattern(*this);
  tidy_layers(unquantized_layers, "unquantized_layers", layers);
}

std::string_view Model::name_of_key(std::string_view key) const {
  const auto found = key_names.find(key);
  return found == key_names.end() ? key : found->second;
}

LayerKind Model::kind_of(Count layer) const {
  if (layer < std::ssize(layer_groups) && layer_groups[as_size(layer)] > 0)
    return groups[as_size(layer_groups[as_size(layer)] - 1)].kind;
  const auto listed = [&](const Counts& list) { return std::ranges::binary_search(list, layer); };
  LayerKind kind{.unquantized = listed(unquantized_layers)};
  // A multi-token prediction layer, which follows the last, is a whole block in any model.
  const char mark = layer < std::ssize(pattern) ? pattern[as_size(layer)] : ' ';
  kind.mixer = mark == ' '   ? Mixer::block
               : mark == '*' ? Mixer::attention
               : mark == 'M' ? Mixer::mamba
                             : Mixer::ffn;
  const bool marked_dense = mark == '-' && contains(pattern, 'E');
  kind.has_experts = kind.feeds_forward() && experts > 0 && !marked_dense && !listed(dense_layers);
  kind.local = kind.attends() && window > 0 && !listed(global_layers);
  return kind;
}

Count Model::layers_like(const LayerKind& kind) const {
  const bool all_alike = dense_layers.empty() && global_layers.empty() &&
                         unquantized_layers.empty() && pattern.empty() && groups.empty();
  if (all_alike) return kind == kind_of(0) ? layers : 0;
  Count count = 0;
  for (Count layer = 0; layer < layers; ++layer) count += kind_of(layer) == kind ? 1 : 0;
  return count;
}

Counts Model::expert_layers() const {
  Counts found;
  for (Count layer = 0; layer < layers; ++layer) {
    if (kind_of(layer).has_experts) found.push_back(layer);
  }
  return found;
}

Counts Model::distinct_layers() const {
  std::vector<LayerKind> seen;
  Counts firsts;
  for (Count layer = 0; layer < layers; ++layer) {
    if (contains(seen, kind_of(layer))) continue;
    seen.push_back(kind_of(layer));
    firsts.push_back(layer);
  }
  return firsts;
}

Count Model::usual_layer() const {
  std::vector<LayerKind> seen;
  Count usual = 0;
  Count most = 0;
  for (Count layer = 0; layer < layers && 2 * most <= layers; ++layer) {
    if (contains(seen, kind_of(layer))) continue;
    if (const Count count = layers_like(seen.emplace_back(kind_of(layer))); count > most) {
      most = count;
      usual = layer;
    }
  }
  return usual;
}

DataType Model::type_of(Part part, const LayerKind& kind) const {
  return kind.unquantized || contains(unquantized, part) ? wide_type() : dtype;
}

Part part_of(Matrix matrix) {
  switch (matrix) {
    case Matrix::attention_out:
      return Part::attention_out;
    case Matrix::ffn_up:
    case Matrix::ffn_down:
      return Part::ffn;
    case Matrix::experts:
      return Part::experts;
    case Matrix::shared_up:
    case Matrix::shared_down:
    case Matrix::expert_latent:
      return Part::shared_experts;
    default:
      return Part::qkv;
  }
}

}  // namespace warpline
