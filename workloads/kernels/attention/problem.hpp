// softmax(Q K^T) V, as the user states it.
#pragma once

#include <optional>

#include "models/data_type.hpp"
#include "workloads/kernels/attention/mask.hpp"
#include "workloads/kernels/attention/variant.hpp"
#include "workloads/kernels/rng/philox.hpp"

namespace warpline {

enum class Pass : std::uint8_t { forward, backward };
const Choices& choices_of(Pass);

enum class AttentionDropout : std::uint8_t {
  none,
  fused,   ///< the softmax warps draw the random numbers
  stored,  ///< they read a mask that another kernel wrote
};
const Choices& choices_of(AttentionDropout);

/// What dropout adds to the softmax warps' work.
struct DropoutWork {
  Instructions instructions;  ///< for each score
  double mask_bytes = 0;      ///< read for each score
  Count registers = 0;        ///< per thread
};

/// One fused attention call. A size of 0 takes its default.
struct Attention {
  Count batch = 1;
  Count q_len = 0;   ///< new tokens per sequence; 1 for decode
  Count kv_len = 0;  ///< includes the new tokens; default q_len
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count v_head_dim = 0;
  DataType dtype = DataType::bf16;
  std::optional<DataType> kv_dtype;  ///< of the KV cache; default dtype
  bool causal = false;
  Count window = 0;       ///< sliding window in tokens; 0 for none
  bool write_kv = false;  ///< first store the new K and V in a paged cache
  bool varlen = true;     ///< sequences are packed end to end
  Pass pass = Pass::forward;
  AttentionDropout dropout = AttentionDropout::none;
  Philox philox;
  VariantSettings variant;
  bool score_bias = false;  ///< a tensor, such as a padding mask, is added to the scores

  static const Schema<Attention>& schema();
};

/// Absorbed multi-head latent attention: all heads share one cache entry per token, whose first
/// `latent_dim` elements also serve as V. The default sizes are DeepSeek-V2's and V3's.
struct MlaDecode {
  Count batch = 1;
  Count q_len = 1;
  Count kv_len = 0;
  Count heads = 0;
  Count latent_dim = 512;
  Count rope_dim = 64;
  DataType kv_dtype = DataType::bf16;
  VariantSettings variant;

  static const Schema<MlaDecode>& schema();
};

/// What a library has a kernel for.
enum class AttentionUse : std::uint8_t { prefill, paged_prefill, decode, mla_decode, backward };
const Choices& choices_of(AttentionUse);

/// Either problem, checked and with its defaults filled in. The constructors throw InputError.
struct AttentionShape {
  explicit AttentionShape(const Attention& problem);
  explicit AttentionShape(const MlaDecode& problem);

  Count batch;
  Count q_len;
  Count kv_len;
  Count heads;
  Count kv_heads;
  Count head_dim;
  Count v_head_dim;
  DataType source;  ///< of Q, and of new keys and values, as they arrive
  DataType type;    ///< of the KV cache and the GEMMs
  bool causal;      ///< false if the causal mask would hide nothing
  Count window;     ///< 0 if it hides nothing
  bool write_kv;
  bool varlen;
  AttentionUse use;
  DropoutWork dropout;  ///< filled in by the caller, which has the RNG recipe
  /// The kernel reads an FP8 cache, and widens it to the type of Q for its GEMMs.
  bool widens_tiles = false;
  bool asks_window = false;  ///< the call has a window, even if that hides nothing

  [[nodiscard]] Count group() const { return heads / kv_heads; }
  [[nodiscard]] bool latent() const { return use == AttentionUse::mla_decode; }
  [[nodiscard]] bool backward() const { return use == AttentionUse::backward; }
  /// The unmasked part of the score matrix. The queries are the sequence's last tokens.
  [[nodiscard]] Band band() const;
  /// Keys that some query sees.
  [[nodiscard]] Count visible_keys() const;
  /// FLOP of the GEMMs, counting only unmasked scores.
  [[nodiscard]] double flop() const;

  [[nodiscard]] double element_bytes() const { return format_of(type).element_bytes; }
  /// The type of Q and of the GEMMs inside the kernel.
  [[nodiscard]] DataType math_type() const { return widens_tiles ? source : type; }
  [[nodiscard]] double math_bytes() const { return format_of(math_type()).element_bytes; }
  [[nodiscard]] double query_rows() const { return real(batch) * real(q_len) * real(heads); }
  /// Elements that one KV head keeps for a token.
  [[nodiscard]] Count cache_width() const { return latent() ? head_dim : head_dim + v_head_dim; }
  /// Elements of K and V for `tokens` of each sequence.
  [[nodiscard]] double cache_elements(Count tokens) const {
    return real(batch) * real(kv_heads) * real(tokens) * real(cache_width());
  }
  [[nodiscard]] double q_bytes() const { return query_rows() * real(head_dim) * math_bytes(); }
  [[nodiscard]] double kv_bytes() const { return cache_elements(visible_keys()) * element_bytes(); }
  [[nodiscard]] double output_bytes() const { return query_rows() * real(v_head_dim) * kHalfBytes; }

 private:
  void check();
};

}  // namespace warpline
