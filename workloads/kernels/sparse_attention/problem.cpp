#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "workloads/kernels/recurrence/state_update.hpp"
#include "workloads/kernels/sparse_attention/shape.hpp"

namespace warpline {
namespace {

/// An FP8 latent entry keeps its rotary part in 16 bits, and has an FP32 scale for each 128 of the
/// other elements. That makes FlashMLA's 656 bytes for DeepSeek-V3.2.
constexpr Count kRotaryElements = 64;
constexpr Count kScaledElements = 128;

/// The mean of min(position, most) over the positions from `first` to `last`.
double mean_up_to(Count first, Count last, double most) {
  const double below = std::clamp(most - real(first) + 1, 0.0, real(last - first + 1));
  const double share = below / real(last - first + 1);
  return share * (real(first) + (below - 1) / 2) + (1 - share) * most;
}

void require_one_of(DataType type, std::string_view key, std::span<const DataType> allowed) {
  if (contains(allowed, type)) return;
  Names names;
  for (const DataType other : allowed) names.push_back(name(other));
  throw InputError(fmt::format("{} must be one of {} in sparse attention, not '{}'", key,
                               join(names), name(type)),
                   std::string(key));
}

void check_sizes(const SparseAttention& problem) {
  const bool attends = problem.part == SparsePart::attention || problem.part == SparsePart::module;
  require_given("sparse attention", {{"kv_len", problem.kv_len}});
  if (attends) require_given("sparse attention", {{"heads", problem.heads}});
  if (problem.q_len > problem.kv_len) {
    throw InputError(
        fmt::format("q_len '{}' is more than kv_len '{}', which counts the new tokens too",
                    problem.q_len, problem.kv_len));
  }
  if (attends && problem.heads % problem.kv_heads != 0) {
    throw InputError(fmt::format("heads '{}' is not a multiple of kv_heads '{}'", problem.heads,
                                 problem.kv_heads));
  }
  if (attends && problem.values_in_keys && problem.v_head_dim > problem.head_dim) {
    throw InputError(fmt::format(
        "v_head_dim '{}' is more than head_dim '{}', of which values_in_keys makes it a part",
        problem.v_head_dim, problem.head_dim));
  }
  if (problem.topk == 0 && (problem.window == 0 || problem.part != SparsePart::attention))
    throw InputError("topk is '0', which only the attention part with a window can take", "topk");
  const Count widest = std::max({problem.heads, problem.index_heads, problem.kv_heads});
  if (real(problem.batch) * real(problem.q_len) * real(std::max(problem.kv_len, widest)) *
          real(problem.kv_heads) >
      kMostElements) {
    throw InputError(fmt::format(
        "batch '{}', q_len '{}' and kv_len '{}' overflow: a tensor may have 2^48 elements at most",
        problem.batch, problem.q_len, problem.kv_len));
  }
}

}  // namespace

const Choices& choices_of(SparsePart /*tag*/) {
  static const Choices choices{{"indexer", "select", "attention", "module"}};
  return choices;
}

const Schema<SparseAttention>& SparseAttention::schema() {
  using S = SparseAttention;
  constexpr Rule kHeads = between(1, 65536);
  constexpr Rule kWidth = between(1, 4096);
  constexpr Rule kMany = between(1, 1048576);
  static const auto schema =
      Schema<S>()
          .add("part", &S::part, "one of the three kernels, or the whole module around them")
          .add("batch", &S::batch, "sequences", kLength)
          .add("q_len", &S::q_len, "new tokens of a sequence; 1 for decode", kLength)
          .add("kv_len", &S::kv_len, "tokens of a sequence, with the new ones", required(kLength))
          .add("heads", &S::heads, "query heads, which the parts attention and module need",
               automatic(kHeads))
          .add("index_heads", &S::index_heads, "query heads of the indexer", kHeads)
          .add("index_dim", &S::index_dim, "width of the indexer's queries and keys", kWidth)
          .add("topk", &S::topk, "entries that a query picks", between(0, kLength.max))
          .add("dtype", &S::dtype, "type of the module's projections")
          .add("kv_dtype", &S::kv_dtype, "type of the KV cache (default bf16)", {.optional = true})
          .add("hidden", &S::hidden, "elements of a token, in the module", kMany)
          .add("q_rank", &S::q_rank, "width of the queries' latent, in the module", kMany)
          .add("head_dim", &S::head_dim, "width of a query or key", kWidth)
          .add("v_head_dim", &S::v_head_dim, "width of a value", kWidth)
          .add("values_in_keys", &S::values_in_keys, "a value is a part of its key, as in MLA")
          .add("kv_heads", &S::kv_heads, "groups of heads, each with its own entries and picks",
               kHeads)
          .add("compression", &S::compression, "tokens that are pooled into one entry", kMany)
          .add("window", &S::window, "recent tokens that a query attends to as well",
               between(0, kLength.max))
          .add("block", &S::block, "neighbouring entries that are picked together", kMany)
          .add("index_dtype", &S::index_dtype, "type of the indexer's queries and keys")
          .add("pass", &S::pass, "which pass");
  return schema;
}

SparseShape::SparseShape(const SparseAttention& problem) : SparseAttention(problem) {
  using enum DataType;
  check_sizes(problem);
  require_one_of(cache_type(), "kv_dtype", std::array{bf16, fp16, fp8});
  require_one_of(index_dtype, "index_dtype", std::array{bf16, fp16, fp8, mxfp4});
  if (part == SparsePart::select && backward())
    throw InputError("pass is 'backward', but the part 'select' has no gradient", "pass");
  if (part == SparsePart::module && !values_in_keys)
    throw InputError("values_in_keys is 'false', but the part 'module' is a layer of MLA");
}

bool SparseShape::is_decode() const {
  return !backward() && (q_len == 1 || (q_len <= kMostUpdateTokens && kv_len > q_len));
}

double SparseShape::mean_entries(Count most) const {
  return mean_up_to(kv_len - q_len + 1, kv_len, real(most) * real(compression)) / real(compression);
}

double SparseShape::mean_attended() const {
  return mean_entries(topk) + mean_up_to(kv_len - q_len + 1, kv_len, real(window));
}

Count SparseShape::most_attended() const {
  return std::min(topk, ceil_div(kv_len, compression)) + std::min(window, kv_len);
}

double SparseShape::entry_bytes() const {
  const Count elements = entry_elements();
  if (cache_type() != DataType::fp8) return real(elements) * kHalfBytes;
  if (!values_in_keys || elements <= kRotaryElements) return real(elements);
  const Count narrow = elements - kRotaryElements;
  return real(narrow) + real(kRotaryElements) * kHalfBytes +
         real(ceil_div(narrow, kScaledElements)) * kFloatBytes;
}

double SparseShape::index_key_bytes() const {
  const double scale = index_dtype == DataType::fp8 ? kFloatBytes : 0;
  return stored_row_bytes(index_dtype, index_dim, 0, false) + scale;
}

double SparseShape::score_bytes() const {
  return real(queries()) * real(kv_heads) * mean_entries(kv_len) / real(block) * kFloatBytes;
}

}  // namespace warpline
