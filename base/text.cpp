#include "base/text.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

namespace warpline {
namespace {

constexpr std::size_t kMostListed = 12;
constexpr std::size_t kLongestWord = 100;  // a longer word is no misspelt name

/// Edits between two words, where swapping neighbours is one edit.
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

/// The word's digits, with a doubled key counted once and in rising order.
std::string digits_of(std::string_view word) {
  std::string digits;
  std::ranges::unique_copy(word, std::back_inserter(digits));
  std::erase_if(digits, [](unsigned char c) { return std::isdigit(c) == 0; });
  std::ranges::sort(digits);
  return digits;
}

/// Whether `typed` could be `meant`, mistyped or cut short. Another number, another series letter
/// or another letter in a very short word names something else: 13b is not 70b, V100 is not A100,
/// and
/// --pp is not --tp.
bool is_slip(std::string_view typed, std::string_view meant) {
  constexpr std::size_t kShortWord = 3;
  constexpr std::size_t kShortestWithTwoSlips = 6;
  typed.remove_prefix(std::min(typed.find_first_not_of('-'), typed.size()));
  meant.remove_prefix(std::min(meant.find_first_not_of('-'), meant.size()));
  if (typed.size() >= kShortWord && meant.find(typed) != std::string_view::npos) return true;
  const std::string digits = digits_of(typed);
  if (!digits.empty() && !digits_of(meant).empty() &&
      (digits != digits_of(meant) ||
       (typed.size() == meant.size() && !contains(meant.substr(0, 2), typed[0]))))
    return false;
  if (typed.size() <= kShortWord && typed.size() == meant.size())
    return std::ranges::is_permutation(typed, meant);
  return typed.size() >= kShortWord &&
         edit_distance(typed, meant) <= (typed.size() < kShortestWithTwoSlips ? 1 : 2);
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
  if (const std::string_view near = misspelt_name(word, candidates); !near.empty()) {
    message += fmt::format("; did you mean '{}'?", near);
  }
  if (!candidates.empty() && candidates.size() <= kMostListed) {
    message += fmt::format(" (known: {})", join(candidates));
  }
  return message;
}

}  // namespace warpline
