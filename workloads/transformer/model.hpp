// A language model, as much of it as sets its cost. It is a list of layers. Its own members give
// the sizes that most layers have, and its groups say how the others differ.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "workloads/transformer/layer.hpp"

namespace warpline {

/// Groups of weights that may differ in type. The router's are never quantised.
enum class Part : std::uint8_t { qkv, attention_out, ffn, experts, shared_experts, head, count_ };
const Choices& choices_of(Part);
/// The part that a model's `unquantized` names the matrix by.
Part part_of(Matrix matrix);

/// What a layer holds: a whole block or, in a hybrid model, only attention, FFN or Mamba-2.
enum class Mixer : std::uint8_t { block, attention, ffn, mamba };

/// What tells one layer from another.
struct LayerKind {
  bool has_experts = false;
  bool local = false;  ///< it attends within the window
  bool unquantized = false;
  Mixer mixer = Mixer::block;
  Count group = 0;  ///< its place in Model::groups, from 1; 0 if it is in none

  [[nodiscard]] bool attends() const { return mixer == Mixer::block || mixer == Mixer::attention; }
  [[nodiscard]] bool feeds_forward() const { return mixer == Mixer::block || mixer == Mixer::ffn; }

  bool operator==(const LayerKind&) const = default;
};

/// Layers that differ in the same way from what the model's own members say.
struct LayerGroup {
  LayerKind kind;
  std::vector<std::pair<const Field<LayerSpec>*, Value>> values;

  bool operator==(const LayerGroup&) const = default;
};

/// Values of a model contradict each other. `keys` names them all, and key() is the first.
struct ModelConflict : InputError {
  ModelConflict(const std::string& message, const Names& names)
      : InputError(message, std::string(names.front())), keys(names.begin(), names.end()) {}
  std::vector<std::string> keys;
};

struct Model {
  std::string name;
  Count layers = 0;
  Count hidden = 0;
  Count vocab = 0;
  bool tied_embeddings = false;

  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count v_head_dim = 0;
  bool rope = true;
  bool qk_norm = false;
  Count latent_dim = 0;    ///< MLA: width of the compressed KV; 0 without MLA
  Count q_latent_dim = 0;  ///< MLA: width of the compressed query
  Count rope_dim = 0;      ///< MLA: the rotated part of head_dim
  Count window = 0;        ///< tokens that a local layer attends to
  bool chunked = false;    ///< fixed chunks instead of a sliding window
  Counts global_layers;    ///< layers that ignore the window

  Count ffn = 0;
  bool gated = true;
  Count experts = 0;
  Count topk = 0;
  Count expert_ffn = 0;
  Count shared_ffn = 0;  ///< width of all shared experts together
  Count expert_groups = 1;
  Count topk_groups = 1;  ///< groups that a token's experts may span
  Counts dense_layers;    ///< layers without experts

  std::string pattern;  ///< a hybrid's layers: * attention, - FFN, E experts, M Mamba-2
  Mamba mamba;

  DataType dtype = DataType::bf16;
  std::optional<DataType> kv_dtype;
  std::vector<Part> unquantized;
  Counts unquantized_layers;
  Count first_bf16 = 0;  ///< leading layers that FP4 training keeps in BF16
  Count last_bf16 = 0;   ///< trailing layers that FP4 training keeps in BF16

  /// A quantisation that the file names and that has no DataType, such as AQLM; otherwise empty.
  std::string unmodelled_quantization;
  std::vector<std::string> warnings;

  bool encoder = false;            ///< it has no causal mask, no cache and no decode step
  Count residual_streams = 1;      ///< above 1, hyper-connections mix that many
  Count residual_saved_every = 0;  ///< attention residuals: layers between saved residuals
  Count layer_input = 0;           ///< width of the embedding that each layer has of its own
  Count layer_input_vocab = 0;     ///< rows of those embeddings; 0 for vocab
  /// Multi-token prediction layers. They are alike, have the number `layers`, and are loaded only
  /// for speculation, so no count of parameters includes them.
  Count draft_layers = 0;
  MatrixType head_type;            ///< if it is not given, `dtype` and `unquantized` decide
  std::vector<LayerGroup> groups;  ///< set_layers() makes these two
  Counts layer_groups;             ///< each layer's LayerKind::group; may be shorter than `layers`
  /// What the model's file calls each of our keys, for errors.
  std::map<std::string, std::string, std::less<>> key_names;

  /// Fills in the defaults. Throws InputError if values are missing or at odds.
  void complete();

  /// Every layer's sizes, and last those of a multi-token prediction layer.
  [[nodiscard]] std::vector<LayerSpec> layer_list() const;
  /// Makes a complete model's layers those of an edited layer_list(), and fills in their defaults.
  /// Throws InputError if a layer's values are missing or at odds.
  void set_layers(std::vector<LayerSpec> list);
  [[nodiscard]] LayerSpec spec_of(const LayerKind& kind) const;
  [[nodiscard]] std::string_view name_of_key(std::string_view key) const;

  [[nodiscard]] bool is_latent() const { return latent_dim > 0; }
  [[nodiscard]] LayerKind kind_of(Count layer) const;
  /// The first layer of the commonest kind.
  [[nodiscard]] Count usual_layer() const;
  [[nodiscard]] Count layers_like(const LayerKind& kind) const;
  /// The first layer of each kind.
  [[nodiscard]] Counts distinct_layers() const;
  [[nodiscard]] Counts expert_layers() const;
  /// The 16-bit type that goes with `dtype`, for what is not quantised.
  [[nodiscard]] DataType wide_type() const {
    return dtype == DataType::fp16 ? dtype : DataType::bf16;
  }
  [[nodiscard]] DataType type_of(Part part, const LayerKind& kind) const;

  // census.hpp counts these four, and more.
  /// The weights of the GEMMs and embeddings, without norms and biases.
  [[nodiscard]] double parameters() const;
  /// The weights of one layer.
  [[nodiscard]] double parameters(const LayerKind& kind) const;
  /// The weights that one token uses.
  [[nodiscard]] double active_parameters() const;
  /// For a 16-bit KV cache, over all layers.
  [[nodiscard]] Count kv_bytes_per_token() const;

  static const Schema<Model>& schema();
};

/// Such as "dense", "experts, window 128" or "Gated DeltaNet, experts".
std::string describe(const LayerKind& kind, const Model& model);

}  // namespace warpline
