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

std::string unknown(std::string_view what, std::string_view word,
                    std::span<const std::string_view> candidates) {
  std::string message = fmt::format("unknown {} '{}'", what, word);
  if (const std::string_view near = nearest(word, candidates); !near.empty()) {
    message += fmt::format("; did you mean '{}'?", near);
  }
  if (!candidates.empty() && candidates.size() <= kMostListed) {
    message += fmt::format(" (known: {})", join(candidates));
  }
  return message;
}

}  // namespace warpline
