// A decoder-only transformer, as much of it as sets its cost.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/schema.hpp"
#include "models/data_type.hpp"

namespace warpline {

/// Groups of weights that may differ in type. The router's are never quantised.
enum class Part : std::uint8_t { qkv, attention_out, ffn, experts, shared_experts, head, count_ };
const Choices& choices_of(Part);

/// What a layer holds: a whole block or, in a hybrid model, only attention, FFN or Mamba-2.
enum class Mixer : std::uint8_t { block, attention, ffn, mamba };

/// What tells one layer from another.
struct LayerKind {
  bool has_experts = false;
  bool local = false;  ///< it attends within the window
  bool unquantized = false;
  Mixer mixer = Mixer::block;

  [[nodiscard]] bool attends() const { return mixer == Mixer::block || mixer == Mixer::attention; }
  [[nodiscard]] bool feeds_forward() const { return mixer == Mixer::block || mixer == Mixer::ffn; }

  bool operator==(const LayerKind&) const = default;
};

/// The sizes of a Mamba-2 layer.
struct Mamba {
  Count heads = 0;
  Count head_dim = 64;
  Count state = 128;      ///< state elements per channel
  Count groups = 1;       ///< groups of heads that share B and C
  Count convolution = 4;  ///< taps
  Count chunk = 128;      ///< tokens per chunk of the scan

  [[nodiscard]] Count inner() const { return heads * head_dim; }
  /// The width of the convolution: x, B and C.
  [[nodiscard]] Count channels() const { return inner() + 2 * groups * state; }
  /// The width of the input projection: x, B, C, the gate and the step sizes.
  [[nodiscard]] Count projected() const { return channels() + inner() + heads; }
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

  std::string pattern;  ///< a hybrid's layers: * attention, - FFN, M Mamba-2
  Mamba mamba;

  DataType dtype = DataType::bf16;
  std::optional<DataType> kv_dtype;
  std::vector<Part> unquantized;
  Counts unquantized_layers;
  Count first_bf16 = 0;  ///< leading layers that FP4 training keeps in BF16
  Count last_bf16 = 0;   ///< trailing layers that FP4 training keeps in BF16

  /// A quantisation that the file names and that has no DataType, such as AWQ; otherwise empty.
  std::string unmodelled_quantization;
  std::vector<std::string> warnings;

  /// Fills in the defaults. Throws InputError if values are missing or at odds.
  void complete();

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

  /// Counts the weights of the GEMMs and embeddings, without norms and biases.
  [[nodiscard]] double parameters() const { return parameters_with(experts); }
  /// The weights of one layer.
  [[nodiscard]] double parameters(const LayerKind& kind) const {
    return layer_parameters(kind, experts);
  }
  /// The weights that one token uses.
  [[nodiscard]] double active_parameters() const { return parameters_with(topk); }
  /// For a 16-bit KV cache, over all layers.
  [[nodiscard]] Count kv_bytes_per_token() const;

  static const Schema<Model>& schema();

 private:
  [[nodiscard]] double attention_parameters() const;
  [[nodiscard]] double layer_parameters(const LayerKind& kind, Count routed_experts) const;
  [[nodiscard]] double parameters_with(Count routed_experts) const;
};

/// "dense", "experts" or a hybrid layer's kind, followed by its attention window, if any.
std::string describe(const LayerKind& kind, const Model& model);

}  // namespace warpline
