#include "workloads/transformer/hugging_face/settings.hpp"

#include <fmt/core.h>

namespace warpline::hugging_face {

std::optional<Settings::Found> find_in(const std::optional<Config>& object, Config::Keys keys) {
  for (const std::string_view key : keys) {
    if (object && object->has(key)) return Settings::Found{*object, std::string(key)};
  }
  return std::nullopt;
}

Settings::Settings(const Config& text, Family family) : objects_{text}, family_(std::move(family)) {
  for (const std::string_view key : {"attn_config", "ffn_config"}) {  // as in DBRX and MPT
    if (const std::optional<Config> part = child({key})) objects_.push_back(*part);
  }
}

Settings Settings::of_layer(Count layer, const std::vector<Config>& own) const {
  Settings settings = *this;
  settings.layer_ = layer;
  settings.objects_.insert(settings.objects_.begin(), own.begin(), own.end());
  return settings;
}

void Settings::set_layer_counts(Count layers, Count draft_layers) {
  layers_ = layers;
  draft_layers_ = draft_layers;
}

void Settings::pass_over(Keys keys) const {
  auto& read = layer_ ? log_->read_for_a_layer : log_->read;
  for (const std::string_view key : keys) {
    if (!read.contains(key)) read.emplace(key);
  }
}

bool Settings::was_read(std::string_view key) const {
  return log_->read.contains(key) || was_read_for_a_layer(key);
}

bool Settings::was_read_for_a_layer(std::string_view key) const {
  return log_->read_for_a_layer.contains(key);
}

std::optional<Settings::Found> Settings::find(Keys keys) const {
  pass_over(keys);
  for (const Config& object : objects_) {
    if (std::optional<Found> found = find_in(object, keys)) return found;
    if (std::ranges::any_of(keys, [&](std::string_view key) { return object.is_null(key); }))
      return std::nullopt;
  }
  std::optional<Found> usual = find_in(family_.defaults, keys);
  if (usual) usual->is_default = true;
  return usual;
}

bool Settings::mentions(Keys keys) const {
  return states(keys) || std::ranges::any_of(keys, [&](std::string_view key) {
           return objects_.front().is_null(key);
         });
}

bool Settings::is_on(Keys keys) const {
  const std::optional<Found> found = find(keys);
  return found && found->in.is_set(found->key) && found->in.quoted(found->key) != "\"false\"";
}

bool Settings::states(Keys keys) const {
  const std::optional<Found> found = find(keys);
  return found && !found->is_default;
}

std::optional<bool> Settings::flag(Keys keys) const {
  const std::optional<Found> found = find(keys);
  if (!found) return std::nullopt;
  // Python would take the text "false" as true, so a text is more likely a mistake.
  return found->in.is_text(found->key) ? found->in.flag({found->key})
                                       : found->in.is_set(found->key);
}

Count Settings::count_in(const Found& found) const {
  if (layers_ == 0 || !found.in.is_list(found.key)) return found.in.count({found.key}).value();
  const Counts each = found.in.counts({found.key});
  check_length(each.size(), found.key);
  return each[std::min(as_size(layer_.value_or(0)), each.size() - 1)];
}

std::optional<Count> Settings::count(Keys keys, Count least) const {
  const std::optional<Found> found = find(keys);
  if (!found) return std::nullopt;
  const Count value = count_in(*found);
  if (value >= least) return value;
  throw InputError(
      fmt::format("{} must be {}, not '{}'", found->key,
                  least == 1 ? "above zero" : fmt::format("at least {}", least), value),
      found->key);
}

std::optional<double> Settings::number(Keys keys) const {
  const std::optional<Found> found = find(keys);
  return found ? found->in.number({found->key}) : std::nullopt;
}

std::string Settings::word(Keys keys) const {
  const std::optional<Found> found = find(keys);
  return found ? found->in.word({found->key}) : "";
}

std::optional<Config> Settings::child(Keys keys) const {
  const std::optional<Found> found = find(keys);
  return found ? found->in.child({found->key}) : std::nullopt;
}

void Settings::check_length(std::size_t size, std::string_view key) const {
  if (size >= as_size(layers_) && size <= as_size(layers_ + draft_layers_)) return;
  const Found& layers = log_->sources.at("layers");
  throw InputError(fmt::format("{} lists {} layers, and the model has {} (see {})", key, size,
                               layers_, layers.key),
                   std::string(key));
}

Counts Settings::count_list(Keys keys) const {
  const std::optional<Found> found = find(keys);
  Counts items = found ? found->in.counts({found->key}) : Counts();
  if (!items.empty()) check_length(items.size(), found->key);
  return items;
}

std::vector<std::string> Settings::text_list(Keys keys) const {
  const std::optional<Found> found = find(keys);
  std::vector<std::string> items;
  if (found) items = found->in.texts({found->key});
  if (!items.empty()) check_length(items.size(), found->key);
  return items;
}

Counts Settings::layer_numbers(const Found& list, Count first) const {
  Counts numbers;
  if (list.in.is_text(list.key)) {
    const std::string text = list.in.text({list.key});
    const FieldInfo item{list.key, "", Kind::count};
    for (const std::string_view number : split(text, ',')) {
      if (!number.empty()) numbers.push_back(std::get<Count>(item.parse(number)));
    }
  } else {
    numbers = list.in.counts({list.key});
  }
  for (Count& number : numbers) {
    if (number < first || number >= first + layers_ + draft_layers_) {
      throw InputError(fmt::format("{} has '{}', which is no layer: they run from {} to {}",
                                   list.key, number, first, first + layers_ - 1),
                       list.key);
    }
    number -= first;
  }
  return numbers;
}

Value Settings::checked(const FieldInfo& field, Count value, const Found& from) const {
  log_->sources.try_emplace(field.name, from);
  FieldInfo shown = field;
  shown.name = from.key;
  return shown.from_number(real(value), std::to_string(value));
}

void Settings::refuse_missing(std::string_view key, std::string_view object) {
  if (!object.empty())
    throw InputError(fmt::format("{} is missing from {}", key, object), std::string(object));
  throw InputError(fmt::format("{} is missing", key), std::string(key));
}

}  // namespace warpline::hugging_face
