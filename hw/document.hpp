// TOML files (hardware, recipes and studies) as flat lists of dotted keys. Only document.cpp knows
// the TOML library.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/field.hpp"

namespace warpline {

/// The newest format that this release reads, and the one that it writes.
inline constexpr Count kFormatVersion = 1;

enum class Status : std::uint8_t { datasheet, measured, fitted, assumed };
const Choices& choices_of(Status);

/// Where a constant comes from.
struct Provenance {
  Status status = Status::assumed;
  std::string source;
  /// Empty, or the two ends of the plausible range, within which `calibrate` fits it.
  std::vector<std::string> fit;
  bool derived = false;  ///< computed from other values, so not a constant itself
};

/// `key = VALUE`, or `key = { value = VALUE, status = "...", source = "...", fit = [LOW, HIGH] }`.
/// The tables of an array get their index in the key: "tiles.0.tile_m".
struct Entry {
  std::string key;
  std::vector<std::string> items;  ///< one, unless the value is an array
  Provenance provenance;
  std::string place;      ///< "FILE, line N"
  bool is_float = false;  ///< it is written with a point or an exponent, as 1.0 is

  [[nodiscard]] std::string joined(char separator) const;
};

/// The entries in the order written, without `format`, which is checked. Throws InputError.
std::vector<Entry> parse_document(std::string_view text, const std::string& file);

std::string toml_string(std::string_view text);

}  // namespace warpline
