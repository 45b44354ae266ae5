#include "workloads/kernels/experts/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

namespace warpline {
namespace {

constexpr double kLargestSize = 1 << 30;

void require_at_most(std::string_view name, Count value, std::string_view other, Count limit) {
  if (value > limit)
    throw InputError(fmt::format("{} '{}' is more than {}, {}", name, value, other, limit));
}

void agree(Count& size, std::string_view name, Count listed) {
  if (or_else(size, listed) != listed)
    throw InputError(fmt::format("{} is '{}', and expert_tokens gives {}", name, size, listed));
  size = listed;
}

void take_from_list(Experts& all) {
  const Counts& list = all.expert_tokens;
  const Count routed = std::accumulate(list.begin(), list.end(), Count{0});
  if (routed == 0) throw InputError("expert_tokens must give some expert a token, and all are '0'");
  all.local_experts = or_else(all.local_experts, std::ssize(list));
  require_at_most("the length of expert_tokens", std::ssize(list), "local_experts",
                  all.local_experts);
  agree(all.routed_tokens, "routed_tokens", routed);
  agree(all.active_experts, "active_experts", std::ssize(list) - std::ranges::count(list, 0));
  require_at_most("expert_tokens", std::ranges::max(list), "tokens", all.tokens);
}

/// Tokens pick their experts evenly and independently.
void take_expected(Experts& all) {
  const double picked = real(all.topk) / real(all.experts);
  all.local_experts = or_else(all.local_experts, all.experts);
  const double local = real(all.local_experts);
  if (all.routed_tokens == 0) {
    const Count most = all.tokens * or_else(all.active_experts, all.local_experts);
    all.routed_tokens = std::max(
        std::clamp<Count>(rounded(real(all.tokens) * picked * local), 1, most), all.active_experts);
  }
  if (all.active_experts > 0) return;
  const double chance = std::min(1.0, real(all.routed_tokens) / (real(all.tokens) * local));
  const Count expected = rounded(local * (1 - std::pow(1 - chance, real(all.tokens))));
  all.active_experts = std::min({std::max(expected, ceil_div(all.routed_tokens, all.tokens)),
                                 all.routed_tokens, all.local_experts});
}

}  // namespace

Experts Experts::completed() const {
  require_given(
      "experts",
      {{"tokens", tokens}, {"hidden", hidden}, {"ffn", ffn}, {"topk", topk}, {"experts", experts}});
  require_at_most("topk", topk, "experts", experts);
  Experts all = *this;
  if (expert_tokens.empty()) {
    take_expected(all);
  } else {
    take_from_list(all);
  }
  require_at_most("local_experts", all.local_experts, "experts", experts);
  require_at_most("active_experts", all.active_experts, "local_experts", all.local_experts);
  require_at_most("active_experts", all.active_experts, "routed_tokens", all.routed_tokens);
  require_at_most("routed_tokens", all.routed_tokens, "tokens x topk", tokens * topk);
  require_at_most("routed_tokens", all.routed_tokens, "tokens x active_experts",
                  tokens * all.active_experts);
  return all;
}

const Schema<Experts>& Experts::schema() {
  using E = Experts;
  constexpr Rule kSide = required(between(1, kLargestSize));
  constexpr Rule kExperts = between(1, 65536);
  static const auto schema =
      Schema<E>()
          .add("dtype", &E::dtype,
               "type of the GEMMs' inputs, and of the weights unless weight_dtype says")
          .add("tokens", &E::tokens, "tokens that pick experts", kSide)
          .add("hidden", &E::hidden, "elements of a token", kSide)
          .add("ffn", &E::ffn, "width of one expert on this GPU", kSide)
          .add("topk", &E::topk, "experts of a token", required(kExperts))
          .add("experts", &E::experts, "experts to pick from", required(kExperts))
          .add("local_experts", &E::local_experts, "experts on this GPU (default all)",
               automatic(kExperts))
          .add("active_experts", &E::active_experts,
               "local experts that get tokens (default what even routing gives)",
               automatic(kExperts))
          .add("routed_tokens", &E::routed_tokens,
               "token-expert pairs, split evenly among active experts (default this GPU's share)",
               automatic(between(1, 2 * kLargestSize - 1)))
          .add("expert_tokens", &E::expert_tokens,
               "tokens per local expert, as in 512+40+0+7; sets active_experts and routed_tokens",
               automatic(between(0, kLargestSize)))
          .add("gated", &E::gated, "an expert has a gate, as SwiGLU does")
          .add("permute", &E::permute,
               "find the top k and group rows by expert; false if a dispatch has done so")
          .add("unpermute", &E::unpermute,
               "sum each token's results; false if a combine will do so")
          .add("wide_cast", &E::wide_cast,
               "the fp8_block casts fill the GPU, as whole models assume")
          .add("weight_dtype", &E::weight_dtype, "how the weights are stored (default dtype)",
               {.optional = true})
          .add("weight_group", &E::weight_group, "integer weights along k that share a scale",
               between(1, kLargestSize))
          .add("zero_points", &E::zero_points, "each such group has a zero point too, as in AWQ")
          .add("tuned", &E::tuned, "the library has tuned its tiles, as it does in a server");
  return schema;
}

}  // namespace warpline
