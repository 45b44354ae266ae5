#include <fmt/core.h>

#include "workloads/kernels/linear_attention/shape.hpp"
#include "workloads/kernels/recurrence/state_update.hpp"

namespace warpline {

const Schema<LinearAttention>& LinearAttention::schema() {
  using L = LinearAttention;
  constexpr Rule kHeads = between(1, 65536);
  constexpr Rule kWidth = between(1, 4096);
  static const auto schema =
      Schema<L>()
          .add("batch", &L::batch, "sequences", kLength)
          .add("seq_len", &L::seq_len, "new tokens of a sequence; up to 8 update a stored state",
               required(kLength))
          .add("heads", &L::heads, "value heads, each with its own state", required(kHeads))
          .add("key_heads", &L::key_heads, "heads of queries and keys (default heads)",
               automatic(kHeads))
          .add("head_dim", &L::head_dim, "width of a query or key", kWidth)
          .add("v_head_dim", &L::v_head_dim, "width of a value (default head_dim)",
               automatic(kWidth))
          .add("channel_decay", &L::channel_decay,
               "each key channel decays at its own rate, as in KDA")
          .add("pass", &L::pass, "which pass");
  return schema;
}

LinearAttentionShape::LinearAttentionShape(const LinearAttention& problem)
    : LinearAttention(problem) {
  require_given("linear attention", {{"seq_len", seq_len}, {"heads", heads}});
  key_heads = or_else(key_heads, heads);
  v_head_dim = or_else(v_head_dim, head_dim);
  if (heads % key_heads != 0) {
    throw InputError(
        fmt::format("heads '{}' is not a multiple of key_heads '{}'", heads, key_heads));
  }
  if (larger(token_bytes() / kHalfBytes, state_bytes() / kFloatBytes) > kMostElements) {
    throw InputError(fmt::format(
        "batch '{}', seq_len '{}' and heads '{}' overflow: a tensor may have 2^48 elements at most",
        batch, seq_len, heads));
  }
}

bool LinearAttentionShape::is_decode() const { return !backward() && seq_len <= kMostUpdateTokens; }

}  // namespace warpline
