#include "hw/inheritance.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"

namespace warpline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".toml";
constexpr std::size_t kLongestChain = 64;

/// A product's name without its brand.
Names product_words(const std::string& canonical) {
  Names words = split(canonical, '_');
  std::erase_if(words, [](std::string_view word) {
    return word.empty() || word == "nvidia" || word == "geforce";
  });
  return words;
}

/// Words of a product name that do not change the part. "PCIe", "NVL" and "40GB" do.
const Names& filler_words() {
  static const Names words{"hgx",  "dgx",  "sxm",  "sxm4",  "sxm5",
                           "sxm6", "hbm3", "80gb", "nvl72", "hbm3e"};
  return words;
}

std::optional<Entry> take(std::vector<Entry>& entries, std::string_view key) {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  if (found == entries.end()) return std::nullopt;
  Entry entry = std::move(*found);
  entries.erase(found);
  return entry;
}

/// Parses each built-in file once. Several recipes share a parent, and parsing dominates start-up.
const std::vector<Entry>& builtin_entries(const EmbeddedFile& file) {
  static std::mutex mutex;
  static std::map<const EmbeddedFile*, std::vector<Entry>> parsed;
  const std::scoped_lock lock(mutex);
  const auto [place, is_new] = parsed.try_emplace(&file);
  if (is_new) place->second = parse_document(file.text, std::string(file.path));
  return place->second;
}

}  // namespace

bool is_path(std::string_view reference) {
  return reference.find_first_of("./") != std::string_view::npos;
}

Names Shelf::names() const {
  Names names;
  for (const EmbeddedFile& file : files_) {
    if (file.path.find('/') != std::string_view::npos) continue;
    names.push_back(file.path.substr(0, file.path.size() - kExtension.size()));
  }
  return names;
}

std::string_view Shelf::builtin_name(std::string_view spelling) const {
  if (is_lookalike(spelling)) return {};
  const std::string canonical = canonical_name(spelling);
  Names words = product_words(canonical);
  std::erase_if(words, [](auto word) { return contains(filler_words(), word); });
  const std::string product = join(words, "_");
  const auto alias = std::ranges::find(products_.built_in, product, &Alias::spelling);
  if (alias != products_.built_in.end()) return alias->name;
  const Names known = names();
  const auto found = std::ranges::find(known, product, canonical_name);
  return found == known.end() ? std::string_view() : *found;
}

bool Shelf::is_lookalike(std::string_view spelling) const {
  return !products_.lookalikes.empty() &&
         contains(products_.lookalikes, join(product_words(canonical_name(spelling)), "_"));
}

std::string Shelf::refusal(std::string_view reference) const {
  const Names known = names();
  const bool is_slip = !is_lookalike(reference) && !misspelt_name(reference, known).empty();
  if (is_slip || products_.built_in.empty()) return unknown(what_, reference, known);
  return fmt::format(
      "unknown {} '{}': it is not built in, but a TOML file can describe it, starting from "
      "inherits = \"NAME\" (built in: {})",
      what_, reference, join(known));
}

const EmbeddedFile* Shelf::find(std::string_view path) const {
  const auto found = std::ranges::find(files_, path, &EmbeddedFile::path);
  return found == files_.end() ? nullptr : &*found;
}

Layer Shelf::open(std::string_view reference, const Layer* child) const {
  Layer layer;
  const fs::path folder = child == nullptr ? "" : fs::path(child->path).parent_path();
  std::error_code ignored;
  if (const std::string_view name = builtin_name(reference); !name.empty()) {
    layer = {.path = fmt::format("fitted/{}{}", name, kExtension), .builtin = true};
    if (find(layer.path) == nullptr) layer.path = fmt::format("{}{}", name, kExtension);
  } else if (child != nullptr && child->builtin) {
    layer = {.path = (folder / reference).lexically_normal(), .builtin = true};
  } else if (is_path(reference) || fs::is_regular_file(folder / reference, ignored)) {
    layer.path = folder / reference;
  } else {
    throw InputError(refusal(reference), lowercase(what_));
  }
  layer.name = fs::path(layer.path).stem();
  layer.entries = layer.builtin ? builtin_entries(*find(layer.path))
                                : parse_document(read_text(layer.path, kLongestToml), layer.path);
  if (const auto name = take(layer.entries, "name")) layer.name = name->joined(' ');
  if (const auto about = take(layer.entries, "description")) layer.description = about->joined(' ');
  for (const Entry& entry : layer.entries) {
    if (layer.builtin || entry.key.ends_with("inherits") ||
        nearest(entry.key, Names{"inherits"}).empty())
      continue;
    throw InputError(entry.place + ": " + unknown("key", entry.key, Names{"inherits"}));
  }
  return layer;
}

std::vector<Layer> Shelf::load(std::string_view reference, std::string_view section) const {
  const auto take_parent = [&](Layer& layer) {
    const auto general = take(layer.entries, "inherits");
    const auto special = take(layer.entries, fmt::format("{}.inherits", section));
    return special ? special : general;
  };
  std::vector<Layer> chain{open(reference, nullptr)};
  while (const auto parent = take_parent(chain.back())) {
    chain.push_back(at_place(parent->place, [&] {
      if (chain.size() == kLongestChain)
        throw InputError("files inherit from each other in a loop");
      return open(parent->joined(' '), &chain.back());
    }));
  }
  std::ranges::reverse(chain);
  return chain;
}

}  // namespace warpline
