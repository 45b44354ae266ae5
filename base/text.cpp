#include "base/text.hpp"

#include <algorithm>
#include <cctype>
#include <functional>

#include <fmt/format.h>

namespace warpline {
namespace {

constexpr std::size_t kMostListed = 12;
constexpr std::size_t kLongestWord = 100;  // a longer word is not taken for a typo

/// The edit distance between two words, where swapping adjacent letters is one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector table(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        table[i][j] = i + j;
        continue;
      }
      table[i][j] = std::min({table[i - 1][j] + 1, table[i][j - 1] + 1,
                              table[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        table[i][j] = std::min(table[i][j], table[i - 2][j - 2] + 1);
      }
    }
  }
  return table[from.size()][to.size()];
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The words of a name such as "--tile-m" or "dram.size".
std::vector<std::string> name_parts(std::string_view name) {
  std::vector<std::string> parts(1);
  for (const char c : name) {
    if (!contains(std::string_view("-_. "), c)) {
      parts.back() += c;
    } else if (!parts.back().empty()) {
      parts.emplace_back();
    }
  }
  return parts;
}

std::string without_repeats(std::string word) {
  word.erase(std::unique(word.begin(), word.end()), word.end());
  return word;
}

std::string digits_of(std::string word) {
  std::erase_if(word, std::not_fn(is_digit));
  return word;
}

bool are_neighbouring_keys(char first, char second) {
  // Each row of keys lies half a key to the right of the one above.
  constexpr std::string_view kKeys = "1234567890qwertyuiopasdfghjkl;zxcvbnm";
  constexpr std::size_t kRow = 10;
  const std::size_t one = kKeys.find(first);
  const std::size_t other = kKeys.find(second);
  if (one == std::string_view::npos || other == std::string_view::npos) return false;
  const std::size_t apart = std::max(one, other) - std::min(one, other);
  return apart == 1 || apart == kRow - 1 || apart == kRow;
}

/// Whether `typed` is a likely typo of `meant`. Short words get less tolerance, since one added or
/// changed letter often names something else: pp and tp, gemv and gemm, uint8 and int8, 13b and
/// 70b.
bool is_mistyped_word(const std::string& typed, const std::string& meant) {
  constexpr std::size_t kShortestWithASlip = 4;
  constexpr std::size_t kShortestWithAnyLetter = 6;
  constexpr std::size_t kShortestWithTwoSlips = 8;
  const std::size_t edits = edit_distance(typed, meant);
  const bool is_same_size = typed.size() == meant.size();
  if (edits == 1 && (without_repeats(typed) == without_repeats(meant) ||
                     (is_same_size && std::ranges::is_permutation(typed, meant))))
    return true;
  const std::size_t size = std::max(typed.size(), meant.size());
  if (size < kShortestWithASlip || edits > (size < kShortestWithTwoSlips ? 1 : 2)) return false;
  const auto [wrong, right] = std::ranges::mismatch(typed, meant);
  if (is_same_size && edits == 1 && *wrong == 'o' && *right == '0') return true;
  if (digits_of(typed) != digits_of(meant)) return false;
  if (typed.size() < meant.size()) return true;
  if (!digits_of(meant).empty() && size < kShortestWithAnyLetter) return false;
  if (size >= kShortestWithAnyLetter) return edits == 1 || typed[0] == meant[0];
  return typed[0] == meant[0] && (!is_same_size || are_neighbouring_keys(*wrong, *right));
}

/// Whether `typed` is a substring of `meant`. Cutting a version short (glm-5 for glm-5.2) does not
/// count.
bool is_cut_short(std::string_view typed, std::string_view meant) {
  constexpr std::size_t kShortestPart = 3;
  typed.remove_prefix(std::min(typed.find_first_not_of('-'), typed.size()));
  const std::size_t start = meant.find(typed);
  if (typed.size() < kShortestPart || start == std::string_view::npos) return false;
  const std::string_view rest = meant.substr(start + typed.size());
  return rest.size() < 2 || rest[0] != '.' || !is_digit(rest[1]);
}

/// Whether `typed` could be `meant`: cut short, with other separators, or with one word mistyped.
bool is_slip(std::string_view typed, std::string_view meant) {
  if (is_cut_short(typed, meant)) return true;
  const std::vector<std::string> typed_parts = name_parts(typed);
  const std::vector<std::string> meant_parts = name_parts(meant);
  if (join(typed_parts, "") == join(meant_parts, "")) return true;
  if (typed_parts.size() != meant_parts.size()) return false;
  const auto [wrong, right] = std::ranges::mismatch(typed_parts, meant_parts);
  return std::equal(wrong + 1, typed_parts.end(), right + 1) && is_mistyped_word(*wrong, *right);
}

}  // namespace

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00A0", "\uFEFF"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string canonical_name(std::string_view text) {
  std::string result = lowercase(trim(text));
  std::ranges::replace_if(
      result, [](char c) { return c == '-' || c == ' '; }, '_');
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (;;) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::string join(std::span<const std::string_view> items, std::string_view separator) {
  return fmt::to_string(fmt::join(items, separator));
}

std::string join(std::span<const std::string> items, std::string_view separator) {
  return fmt::to_string(fmt::join(items, separator));
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  if (word.size() < 2 || word.size() > kLongestWord) return {};
  const std::string typed = lowercase(word);
  for (const std::string_view candidate : candidates) {
    if (typed.size() >= 3 && candidate.find(typed) != std::string_view::npos) return candidate;
  }
  std::string_view best;
  std::size_t best_distance = (typed.size() + 1) / 3 + 1;
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(typed, lowercase(candidate));
    if (distance >= best_distance) continue;
    best = candidate;
    best_distance = distance;
  }
  return best;
}

std::string_view misspelt_name(std::string_view word,
                               std::span<const std::string_view> candidates) {
  if (word.size() > kLongestWord) return {};
  Names slips(candidates.begin(), candidates.end());
  std::erase_if(slips, [typed = lowercase(word)](std::string_view candidate) {
    return !is_slip(typed, lowercase(candidate));
  });
  return nearest(word, slips);
}

std::string unknown(std::string_view what, std::string_view word,
                    std::span<const std::string_view> candidates) {
  std::string message = fmt::format("unknown {} '{}'", what, word);
  const bool is_listed = !candidates.empty() && candidates.size() <= kMostListed;
  const std::string_view near = misspelt_name(word, candidates);
  // A whole word of a listed name is a name of its own, as gather is beside all_gather.
  if (!near.empty() && !(is_listed && contains(split(near, '_'), word)))
    message += fmt::format("; did you mean '{}'?", near);
  if (is_listed) message += fmt::format(" (known: {})", join(candidates));
  return message;
}

}  // namespace warpline
