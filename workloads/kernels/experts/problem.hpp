// One GPU's share of a mixture-of-experts layer, as the user states it.
#pragma once

#include "base/schema.hpp"
#include "models/data_type.hpp"

namespace warpline {

/// Each field's meaning is in problem.cpp. A size of 0 takes its default.
struct Experts {
  Count tokens = 0;
  Count hidden = 0;
  Count ffn = 0;
  Count topk = 0;
  Count experts = 0;
  Count local_experts = 0;
  Count active_experts = 0;
  Count routed_tokens = 0;
  DataType dtype = DataType::bf16;
  Counts expert_tokens;
  bool gated = true;
  bool permute = true;
  bool unpermute = true;

  /// With the defaults filled in. Throws InputError if sizes are missing, too large or at odds.
  [[nodiscard]] Experts completed() const;

  static const Schema<Experts>& schema();
};

}  // namespace warpline
