#include "studies/search/space.hpp"

#include <array>

namespace warpline {
namespace {

using Text = std::string_view;

/// Flags and choices that are not listed take every value; other numbers stay the recipe's.
constexpr auto kUsualValues = std::to_array<std::pair<Text, Text>>({
    {"tile_m", "8,16,32,64,80,96,128,192,256"},
    {"tile_n", "32,48,64,80,96,112,128,144,160,176,192,224,256"},
    {"stages", "auto,1,2,3,4"},
    {"cta_group", "1,2"},
    {"softmax_warps", "auto,4,8,12,16"},
    {"softmax_registers", "auto"},
    {"correction_registers", "auto"},
    {"producer_registers", "auto"},
    {"accumulators", "registers,tmem"},
    {"early_p", "0,0.5,0.75"},
    {"emulated_exp", "0,0.125,0.25,0.375,0.5"},
    {"split_kv", "auto,1,2,3,4,6,8,12,16,24,32,48,64,96,128"},
    {"head_step", "16"},
});

constexpr auto kSizes = std::to_array<Text>(
    {"stages", "softmax_warps", "softmax_registers", "correction_registers", "producer_registers"});
constexpr auto kStructure =
    std::to_array<Text>({"tile_m", "tile_n", "cta_group", "softmax", "overlap_softmax",
                         "accumulators", "swap_operands", "async_mma"});

/// A setting, and another that it requires. cta_plan.cpp has the reasons.
constexpr auto kNeeds = std::to_array<std::pair<Text, Text>>({
    {"swap_operands=true", "p_in=smem"},
    {"softmax=ping_pong", "producer=true"},
    {"producer=false", "softmax=serial"},
    {"accumulators=tmem", "async_mma=true"},
    {"accumulators=tmem", "producer=true"},
    {"accumulators=tmem", "p_in=tmem"},
    {"cta_group=2", "tma=true"},
    {"overlap_softmax=true", "async_mma=true"},
    {"overlap_correction=true", "correction_warps=true"},
    {"correction_warps=false", "overlap_correction=false"},
});

const std::vector<Field<AttentionVariant>>& settings() {
  return AttentionVariant::schema().fields();
}

std::size_t setting_named(Text name) {
  return static_cast<std::size_t>(&AttentionVariant::schema().at(name) - settings().data());
}

Choice parse_choice(Text text) {
  const Names sides = split(text, '=');
  const std::size_t setting = setting_named(sides.front());
  return {setting, settings()[setting].parse(sides.back())};
}

const std::vector<std::pair<Choice, Choice>>& needs() {
  static const auto parsed = [] {
    std::vector<std::pair<Choice, Choice>> pairs;
    pairs.reserve(kNeeds.size());
    for (const auto& [cause, effect] : kNeeds) {
      pairs.emplace_back(parse_choice(cause), parse_choice(effect));
    }
    return pairs;
  }();
  return parsed;
}

std::vector<Value> usual_values(const FieldInfo& field) {
  const auto* listed = std::ranges::find(kUsualValues, field.name, &std::pair<Text, Text>::first);
  Names texts;
  if (field.kind == Kind::flag) texts = {"false", "true"};
  if (field.kind == Kind::choice) texts = field.choices->names;
  if (listed != kUsualValues.end()) texts = split(listed->second, ',');
  std::vector<Value> values;
  for (const Text text : texts) values.push_back(field.parse(text));
  return values;
}

template <std::size_t N>
std::vector<bool> marked(const std::array<Text, N>& names) {
  std::vector<bool> marks(settings().size());
  for (const Text name : names) marks[setting_named(name)] = true;
  return marks;
}

}  // namespace

bool follows_from_rest(std::size_t setting) {
  static const std::vector<bool> marks = marked(kSizes);
  return marks[setting];
}

bool is_structural(std::size_t setting) {
  static const std::vector<bool> marks = marked(kStructure);
  return marks[setting];
}

SearchSpace::SearchSpace() {
  for (const auto& field : settings()) options_.push_back({usual_values(field)});
}

void SearchSpace::restrict_to(std::size_t setting, std::vector<Value> values) {
  options_[setting] = {std::move(values), true};
}

VariantSettings SearchSpace::entry(const VariantSettings& own) const {
  VariantSettings variant;
  for (std::size_t i = 0; i < options_.size(); ++i) {
    const auto& [values, restricted] = options_[i];
    if (!restricted) continue;
    if (contains(values, own.get(i))) {
      variant.set(i, own.get(i));
    } else {
      variant = with(variant, {i, values.front()});
    }
  }
  return variant;
}

VariantSettings SearchSpace::plainest() const {
  VariantSettings variant;
  for (std::size_t i = 0; i < options_.size(); ++i) variant.set(i, settings()[i].get({}));
  entry(variant).lay_over(variant);
  return variant;
}

VariantSettings SearchSpace::with(VariantSettings variant, const Choice& choice) const {
  variant.set(choice.setting, choice.value);
  for (const auto& [cause, effect] : needs()) {
    if (cause.setting == choice.setting && cause.value == choice.value &&
        contains(options_[effect.setting].values, effect.value)) {
      variant.set(effect.setting, effect.value);
    }
  }
  return variant;
}

VariantSettings SearchSpace::refitted(VariantSettings variant, std::size_t except) const {
  for (std::size_t i = 0; i < options_.size(); ++i) {
    const auto& [values, restricted] = options_[i];
    if (follows_from_rest(i) && !restricted && i != except) variant.set(i, values.front());
  }
  return variant;
}

std::vector<VariantSettings> SearchSpace::neighbours(const VariantSettings& from,
                                                     bool pairs) const {
  const std::size_t none = options_.size();
  std::vector<VariantSettings> found{from, refitted(from, none)};
  std::vector<Choice> structural;
  for (std::size_t i = 0; i < options_.size(); ++i) {
    for (const Value& value : options_[i].values) {
      if (value == from.get(i)) continue;
      found.push_back(with(from, {i, value}));
      found.push_back(refitted(found.back(), i));
      if (pairs && is_structural(i)) structural.push_back({i, value});
    }
  }
  for (const Choice& first : structural) {
    for (const Choice& second : structural) {
      if (first.setting >= second.setting) continue;
      found.push_back(refitted(with(with(from, first), second), none));
    }
  }
  return found;
}

}  // namespace warpline
