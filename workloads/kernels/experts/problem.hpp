// One GPU's share of a mixture-of-experts layer, as the user states it.
#pragma once

#include <optional>

#include "base/schema.hpp"
#include "models/data_type.hpp"

namespace warpline {

/// The routed experts that one GPU holds, and the tokens that reach them. 0 takes the default.
struct Experts {
  Count tokens = 0;          ///< that pick experts, on all GPUs
  Count hidden = 0;          ///< elements of a token
  Count ffn = 0;             ///< width of one expert on this GPU
  Count topk = 0;            ///< experts that a token picks
  Count experts = 0;         ///< on all GPUs
  Count local_experts = 0;   ///< on this GPU
  Count active_experts = 0;  ///< local experts that get at least one token
  Count routed_tokens = 0;   ///< token-expert pairs on this GPU
  DataType dtype = DataType::bf16;
  Counts expert_tokens;  ///< each local expert's tokens, if they are uneven
  bool gated = true;
  bool permute = true;     ///< run the top-k, and group the rows by expert
  bool unpermute = true;   ///< sum each token's results
  bool multiply = true;    ///< run the GEMMs and the activation; false leaves only the two above
  bool wide_cast = false;  ///< fp8_block casts fill the GPU, ignoring the recipe's grid
  /// How the weights are stored, if not as `dtype`. `dtype` is then the type of the GEMMs' inputs.
  std::optional<DataType> weight_dtype;
  Count weight_group = 32;   ///< integer weights along k that share a scale
  bool zero_points = false;  ///< each such group also has a zero point, as in AWQ
  /// Run as a server does: the library's tuner has picked the tiles, and the weights are a real
  /// model's. The measured benchmarks did neither.
  bool tuned = false;

  /// With the defaults filled in. Throws InputError if sizes are missing, too large or at odds.
  [[nodiscard]] Experts completed() const;

  static const Schema<Experts>& schema();
};

}  // namespace warpline
