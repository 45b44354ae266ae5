#include "workloads/transformer/model_file.hpp"

#include <filesystem>

#include "workloads/transformer/hugging_face.hpp"
#include "workloads/transformer/model_toml.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_model_files();

const Shelf& model_shelf() {
  static const Shelf shelf("model", builtin_model_files());
  return shelf;
}

Model load_model(std::string_view reference) {
  namespace fs = std::filesystem;
  const auto read_toml = [&] { return read_model_toml(model_shelf().load(reference), reference); };
  if (reference.empty()) {
    throw MissingInput("model is missing: give --model " + join(model_shelf().names()) +
                           ", a TOML file, or a Hugging Face config.json or its folder",
                       "model");
  }
  if (!model_shelf().builtin_name(reference).empty()) return read_toml();
  std::error_code ignored;
  fs::path path = reference;
  if (fs::is_directory(path, ignored)) path /= "config.json";
  const std::string extension = lowercase(path.extension().string());
  if (extension != ".json" && !fs::exists(path, ignored) && extension != ".toml" &&
      !path.has_parent_path()) {
    const Names presets = model_shelf().names();
    std::string message = unknown("model", reference, presets);
    if (misspelt_name(reference, presets).empty())
      message += ": it is no preset, but its Hugging Face config.json can describe it (presets: " +
                 join(presets) + ")";
    throw InputError(message, "model");
  }
  // A pipe can be read only once, so TOML is recognised by the file's name.
  if (extension == ".toml") return read_toml();
  Model model = read_hugging_face(path.string());
  model.name = reference;
  return model;
}

}  // namespace warpline
