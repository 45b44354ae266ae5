#include "workloads/kernels/attention/problem.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace warpline {
namespace {

// These keep every count of rows and tiles far from overflow.
constexpr Rule kHeads = between(1, 65536);
constexpr Rule kWidth = between(1, 4096);
constexpr double kMostRows = 1099511627776;  // 2^40
/// In speculative decoding, engines verify up to this many draft tokens with their decode kernels.
constexpr Count kMostDecodeTokens = 8;

void require(Count size, std::string_view name, std::string_view needs) {
  if (size <= 0) throw MissingInput(fmt::format("{} is missing: {}", name, needs));
}

void check_type(DataType type, std::string_view name) {
  if (type == DataType::bf16 || type == DataType::fp16 || type == DataType::fp8) return;
  throw InputError(fmt::format("{} must be bf16, fp16 or fp8 in attention, not '{}'", name,
                               warpline::name(type)));
}

AttentionUse use_of(const Attention& problem) {
  if (problem.pass == Pass::backward) return AttentionUse::backward;
  const bool speculates = problem.q_len <= kMostDecodeTokens && problem.kv_len > problem.q_len;
  if (problem.q_len == 1 || speculates) return AttentionUse::decode;
  return problem.write_kv ? AttentionUse::paged_prefill : AttentionUse::prefill;
}

}  // namespace

const Choices& choices_of(Pass /*tag*/) {
  static const Choices choices{{"forward", "backward"}, {{"fwd", "forward"}, {"bwd", "backward"}}};
  return choices;
}

const Choices& choices_of(AttentionDropout /*tag*/) {
  static const Choices choices{{"none", "fused", "stored"}};
  return choices;
}

const Choices& choices_of(AttentionUse /*tag*/) {
  static const Choices choices{{"prefill", "paged_prefill", "decode", "mla_decode", "backward"}};
  return choices;
}

const Schema<Attention>& Attention::schema() {
  using A = Attention;
  static const auto schema =
      Schema<A>()
          .add("dtype", &A::dtype, "type of Q, K and V")
          .add("kv_dtype", &A::kv_dtype, "type of the KV cache and the GEMMs (default dtype)",
               {.optional = true})
          .add("batch", &A::batch, "sequences", kLength)
          .add("q_len", &A::q_len, "new tokens of a sequence; 1 for decode", required(kLength))
          .add("kv_len", &A::kv_len, "tokens of a sequence, with the new ones (default q_len)",
               automatic(kLength))
          .add("heads", &A::heads, "query heads", required(kHeads))
          .add("kv_heads", &A::kv_heads, "key and value heads (default heads)", automatic(kHeads))
          .add("head_dim", &A::head_dim, "width of a query or key", required(kWidth))
          .add("v_head_dim", &A::v_head_dim, "width of a value (default head_dim)",
               automatic(kWidth))
          .add("causal", &A::causal, "a query sees no later key")
          .add("window", &A::window,
               "sliding window in tokens, counting the query's own; 0 for none",
               between(0, kLength.max))
          .add("write_kv", &A::write_kv, "first store the new keys and values in a paged cache")
          .add("varlen", &A::varlen,
               "sequences are packed end to end, as engines do, instead of in a dense tensor")
          .add("pass", &A::pass, "which pass")
          .add("dropout", &A::dropout, "source of the dropout mask")
          .nest("", &A::philox, Philox::schema())
          .nest("", &A::variant, VariantSettings::schema())
          .add("score_bias", &A::score_bias,
               "a tensor that all heads share, such as a padding mask, is added to the scores");
  return schema;
}

const Schema<MlaDecode>& MlaDecode::schema() {
  using M = MlaDecode;
  static const auto schema =
      Schema<M>()
          .add("kv_dtype", &M::kv_dtype, "type of the KV cache")
          .add("batch", &M::batch, "sequences", kLength)
          .add("q_len", &M::q_len, "new tokens of a sequence", kLength)
          .add("kv_len", &M::kv_len, "tokens of a sequence, with the new ones", required(kLength))
          .add("heads", &M::heads, "query heads", required(kHeads))
          .add("latent_dim", &M::latent_dim, "elements of a cache entry that serve as K and as V",
               kWidth)
          .add("rope_dim", &M::rope_dim, "elements of a cache entry that serve only as K",
               between(0, kWidth.max))
          .nest("", &M::variant, VariantSettings::schema());
  return schema;
}

AttentionShape::AttentionShape(const Attention& problem)
    : batch(problem.batch),
      q_len(problem.q_len),
      kv_len(or_else(problem.kv_len, problem.q_len)),
      heads(problem.heads),
      kv_heads(or_else(problem.kv_heads, problem.heads)),
      head_dim(problem.head_dim),
      v_head_dim(or_else(problem.v_head_dim, problem.head_dim)),
      source(problem.dtype),
      type(problem.kv_dtype.value_or(problem.dtype)),
      causal(problem.causal),
      window(problem.window),
      write_kv(problem.write_kv),
      varlen(problem.varlen),
      use(use_of(problem)) {
  constexpr std::string_view kNeeds = "attention needs q_len, heads and head_dim";
  require(q_len, "q_len", kNeeds);
  require(heads, "heads", kNeeds);
  require(head_dim, "head_dim", kNeeds);
  problem.philox.check();
  if (backward() && write_kv)
    throw InputError("write_kv is 'true', but the backward pass writes no cache");
  check();
}

AttentionShape::AttentionShape(const MlaDecode& problem)
    : batch(problem.batch),
      q_len(problem.q_len),
      kv_len(problem.kv_len),
      heads(problem.heads),
      kv_heads(1),
      head_dim(problem.latent_dim + problem.rope_dim),
      v_head_dim(problem.latent_dim),
      source(format_of(problem.kv_dtype).quantized() ? DataType::bf16 : problem.kv_dtype),
      type(problem.kv_dtype),
      causal(true),
      window(0),
      write_kv(true),
      varlen(true),
      use(AttentionUse::mla_decode) {
  constexpr std::string_view kNeeds = "mla_decode needs kv_len and heads";
  require(kv_len, "kv_len", kNeeds);
  require(heads, "heads", kNeeds);
  check_type(type, "kv_dtype");
  check();
}

void AttentionShape::check() {
  if (source != DataType::fp32 || type != source) {  // all-FP32 is allowed: one recipe has it
    check_type(source, "dtype");
    check_type(type, "kv_dtype");
  }
  if (heads % kv_heads != 0) {
    throw InputError(fmt::format("heads '{}' is not a multiple of kv_heads '{}'", heads, kv_heads));
  }
  if (q_len > kv_len && (causal || window > 0 || write_kv)) {
    throw InputError(
        fmt::format("q_len '{}' is more than kv_len '{}', which with a mask or a cache counts the "
                    "new tokens too",
                    q_len, kv_len));
  }
  if (real(batch) * real(heads) * real(std::max(q_len, kv_len)) > kMostRows) {
    throw InputError(fmt::format(
        "batch '{}', heads '{}' and a length of '{}' overflow: their product may be 2^40 at most",
        batch, heads, std::max(q_len, kv_len)));
  }
  causal = causal && q_len > 1;
  asks_window = window > 0;
  if (window >= kv_len) window = 0;
}

Band AttentionShape::band() const {
  const Count own = kv_len - q_len;  // position of the first query among the keys
  const Count reach = window > 0 ? window - 1 : std::max(q_len, kv_len);
  return {q_len, kv_len, own - reach, causal ? own : own + reach};
}

Count AttentionShape::visible_keys() const { return kv_len - std::max<Count>(band().first, 0); }

double AttentionShape::flop() const {
  // Backward recomputes the scores, and then has two GEMMs for each forward one.
  const Count depth = backward() ? 3 * head_dim + 2 * v_head_dim : head_dim + v_head_dim;
  return 2 * real(batch) * real(heads) * tile_band(band(), 1, 1).trips * real(depth);
}

}  // namespace warpline
