#include "workloads/transformer/model_file.hpp"

#include <filesystem>

#include "hw/setting.hpp"
#include "workloads/transformer/hugging_face.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_model_files();

namespace {

namespace fs = std::filesystem;

Model read_toml(std::string_view reference) {
  const std::vector<Layer> chain = model_shelf().load(reference);
  Model model{.name = chain.back().builtin ? chain.back().name : std::string(reference)};
  for (const Layer& layer : chain) {
    for (const Entry& entry : layer.entries) apply_entry(Model::schema(), model, entry.key, entry);
  }
  try {
    model.complete();
  } catch (const InputError& error) {
    const auto* conflict = dynamic_cast<const ModelConflict*>(&error);
    const std::vector<std::string> keys = conflict ? conflict->keys : std::vector{error.key()};
    const std::vector<Entry>& entries = chain.back().entries;
    const auto named = std::ranges::find_if(
        entries, [&](const Entry& entry) { return contains(keys, entry.key); });
    const std::string place = named == entries.end() ? std::string(reference) : named->place;
    throw InputError(place + ": " + error.what(), error.key());
  }
  return model;
}

}  // namespace

const Shelf& model_shelf() {
  static const Shelf shelf("model", builtin_model_files());
  return shelf;
}

Model load_model(std::string_view reference) {
  if (reference.empty()) {
    throw MissingInput("model is missing: give --model " + join(model_shelf().names()) +
                           ", a TOML file, or a Hugging Face config.json or its folder",
                       "model");
  }
  if (!model_shelf().builtin_name(reference).empty()) return read_toml(reference);
  std::error_code ignored;
  fs::path path = reference;
  if (fs::is_directory(path, ignored)) path /= "config.json";
  const std::string extension = lowercase(path.extension().string());
  if (extension != ".json" && !fs::exists(path, ignored) && extension != ".toml" &&
      !path.has_parent_path()) {
    throw InputError(unknown("model", reference, model_shelf().names()), "model");
  }
  // A pipe can be read only once, so TOML is recognised by the file's name.
  if (extension == ".toml") return read_toml(reference);
  Model model = read_hugging_face(path.string());
  model.name = reference;
  return model;
}

}  // namespace warpline
