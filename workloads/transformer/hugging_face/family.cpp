#include "workloads/transformer/hugging_face/family.hpp"

#include <fmt/core.h>

#include "base/embedded.hpp"
#include "base/error.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_family_files();

namespace hugging_face {
namespace {

Config family_table(std::string_view section) {
  static const Config table = Config::parse(builtin_family_files().front().text, "families.json");
  return table.child({section}).value();
}

}  // namespace

Family family_of(const std::string& model_type) {
  std::string name = model_type;
  for (const std::string_view section : {"text_model_of", "same_as"}) {
    if (const std::string other = family_table(section).text({name}); !other.empty()) name = other;
  }
  const Config nothing = Config::parse("{}", "");
  if (const std::optional<Config> facts = family_table("families").child({name})) {
    return {model_type, true, facts->child({"defaults"}).value_or(nothing),
            facts->child({"code"}).value_or(nothing)};
  }
  const Config refused = family_table("refused");
  for (const std::string& reason : refused.keys()) {
    if (!contains(refused.texts({reason}), name)) continue;
    throw InputError(fmt::format("model_type '{}' is not modelled: {}", model_type, reason),
                     "model_type");
  }
  return {model_type, false, nothing, nothing};
}

bool wraps_text_model(std::string_view model_type) {
  return family_table("text_model_of").has(model_type);
}

void refuse_layers(std::string_view kind, std::string_view key) {
  throw InputError(
      fmt::format("this model has {} layers (see {}), which are not modelled", kind, key),
      std::string(key));
}

}  // namespace hugging_face
}  // namespace warpline
