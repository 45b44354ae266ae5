// What Transformers takes for granted about each `model_type`. The facts are in families.json,
// which scripts/family_defaults.py writes and describes.
#pragma once

#include "workloads/transformer/config.hpp"

namespace warpline::hugging_face {

struct Family {
  std::string name;  ///< as the config spells it; empty if it has no model_type
  bool is_known = false;
  Config defaults;  ///< the values of the keys that a config leaves out
  Config code;      ///< what the family's code fixes, and so no key says

  [[nodiscard]] bool has(std::string_view trait) const { return code.is_set(trait); }
};

/// The family of a text model. A multimodal model's type stands for that of its text model. Throws
/// InputError for a family whose layers are not modelled.
Family family_of(const std::string& model_type);

/// Whether a config of this type keeps its sizes in a `text_config`.
bool wraps_text_model(std::string_view model_type);

/// Throws the InputError for a kind of layer that is not modelled. `key` is what reveals it.
[[noreturn]] void refuse_layers(std::string_view kind, std::string_view key);

}  // namespace warpline::hugging_face
