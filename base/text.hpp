// Small text helpers for reading what people type.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpline {

using Names = std::vector<std::string_view>;

template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

/// Without the white space at either end, no-break spaces included.
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

/// Lower case, with dashes and spaces as underscores: "Head-Dim" and "head dim" give "head_dim".
std::string canonical_name(std::string_view text);

/// The trimmed pieces between separators; always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(std::span<const std::string_view> items, std::string_view separator = ", ");
std::string join(std::span<const std::string> items, std::string_view separator = ", ");

/// "1 row", "2 rows".
std::string counted(std::int64_t count, std::string_view noun);

/// The first candidate that contains `word`, or else the closest by edit distance; empty if none is
/// near.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

/// Like nearest(), but stricter: `word` must be a plausible typo of the candidate.
std::string_view misspelt_name(std::string_view word, std::span<const std::string_view> candidates);

/// "unknown WHAT 'word'", followed by the near miss and, if they are few, by all the candidates.
std::string unknown(std::string_view what, std::string_view word,
                    std::span<const std::string_view> candidates);

}  // namespace warpline
