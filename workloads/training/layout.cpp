#include "workloads/training/layout.hpp"

#include <numeric>

#include <fmt/core.h>

namespace warpline {
namespace {

/// The divisors of `size` on each side of `value`, as in "4 or 8".
std::string nearest_divisors(Count value, Count size) {
  Count below = std::min(value, size);
  while (size % below != 0) --below;
  Count above = value;
  while (above <= size && size % above != 0) ++above;
  return above <= size ? fmt::format("{} or {}", below, above) : std::to_string(below);
}

/// `key`, which is `ways`, must divide `size`. `what` names that size.
void require_divides(std::string_view key, Count ways, std::string_view what, Count size) {
  if (size % ways == 0) return;
  throw InputError(fmt::format("{} '{}' does not divide {}, {}; {} would", key, ways, what, size,
                               nearest_divisors(ways, size)),
                   std::string(key));
}

void check_heads(const TrainingLayout& layout, const Model& model) {
  for (const Count layer : model.distinct_layers()) {
    const LayerSpec spec = model.spec_of(model.kind_of(layer));
    if (spec.mixer != MixerKind::attention && spec.mixer != MixerKind::latent_attention) continue;
    const std::string heads = fmt::format("{}'s {}", model.name, model.name_of_key("heads"));
    require_divides("tp", layout.tp, heads, spec.heads);
    if (layout.cp_comm == ContextExchange::a2a)
      require_divides("cp", layout.cp, heads + " on a GPU, as cp_comm a2a needs",
                      spec.heads / layout.tp);
  }
}

void check_expert_ways(const TrainingLayout& layout, const Model& model) {
  if (layout.ep == 1) return;
  if (model.experts == 0)
    throw InputError(fmt::format("ep is '{}', and {} has no experts", layout.ep, model.name), "ep");
  const Count common = std::gcd(model.experts, layout.stage_gpus());
  if (common % layout.ep == 0) return;
  throw InputError(
      fmt::format("ep '{}' must divide both {}'s experts, {}, and a stage's GPUs (tp x cp x dp), "
                  "{}; {} would",
                  layout.ep, model.name, model.experts, layout.stage_gpus(),
                  nearest_divisors(layout.ep, common)),
      "ep");
}

void check_stages(const TrainingLayout& layout, const Model& model) {
  if (layout.vpp > 1 && layout.pp == 1)
    throw InputError(fmt::format("vpp is '{}', which needs a pp above 1", layout.vpp), "vpp");
  // The embedding and the output head may each have a chunk to themselves.
  const Count most = std::min(model.layers + 2, kMostChunks);
  if (layout.chunks() > most) {
    throw InputError(
        fmt::format("pp '{}' and vpp '{}' make {} chunks, and {}'s {} layers allow at most {}",
                    layout.pp, layout.vpp, layout.chunks(), model.name, model.layers, most),
        layout.vpp > 1 ? "vpp" : "pp");
  }
  const Counts& given = layout.stage_layers;
  const Count sum = std::accumulate(given.begin(), given.end(), Count{0});
  if (given.empty() || (std::ssize(given) == layout.chunks() && sum == model.layers)) return;
  throw InputError(
      fmt::format("stage_layers has {} that add up to {}; it needs {} (pp x vpp) that add up to "
                  "{}'s {} layers",
                  counted(std::ssize(given), "value"), sum, layout.chunks(), model.name,
                  model.layers),
      "stage_layers");
}

}  // namespace

const Choices& choices_of(Recompute /*tag*/) {
  static const Choices choices{{"none", "selective", "full"}};
  return choices;
}

const Choices& choices_of(ContextExchange /*tag*/) {
  static const Choices choices{{"p2p", "a2a", "all_gather"},
                               {{"ring", "p2p"}, {"all_to_all", "a2a"}, {"ulysses", "a2a"}}};
  return choices;
}

const Choices& choices_of(PipelineSchedule /*tag*/) {
  static const Choices choices{{"1f1b", "zero_bubble"}};
  return choices;
}

void TrainingLayout::check(const Model& model) const {
  check_heads(*this, model);
  require_divides("cp", cp, "seq_len", seq_len);
  if (shard_group > 0) require_divides("shard_group", shard_group, "cp x dp", cp * dp);
  check_expert_ways(*this, model);
  check_stages(*this, model);
}

}  // namespace warpline
