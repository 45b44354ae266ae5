#include <charconv>

#include <fmt/core.h>
#include <fnmatch.h>

#include "workloads/transformer/hugging_face/modules.hpp"

namespace warpline::hugging_face {
namespace {

constexpr std::size_t kLongestExpression = 2000;
constexpr std::string_view kDigits = "0123456789";

#ifdef __GLIBCXX__  // its usual matcher backtracks, which can take for ever
constexpr auto kSyntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
#else
constexpr auto kSyntax = std::regex::ECMAScript;
#endif

std::string without(std::string text, std::string_view part) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos;)
    text.erase(at, part.size());
  return text;
}

/// The N of "WORD.N.", which may also end the text.
std::optional<Count> number_after(std::string_view word, std::string_view text) {
  const std::size_t at = text.find(word);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + word.size());
  Count number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole = error == std::errc() && (end == text.data() + text.size() || *end == '.');
  return is_whole ? std::optional(number) : std::nullopt;
}

}  // namespace

void ModulePatterns::add(const std::string& pattern, std::size_t number, Model& model) {
  const bool is_expression = pattern.starts_with("re:");
  const std::string plain = without(pattern, "\\");
  const bool has_choices = is_expression && plain.find_first_of("|?") != std::string::npos;
  // A layer's experts are fused, so the first stands for all.
  if (!has_choices && number_after("experts.", plain) > 0) return;
  const bool is_literal = pattern.find_first_of("*?[\\") == std::string::npos;
  Pattern made{texts_.size(), number, is_literal ? "." + pattern + "." : "*." + pattern + ".*"};
  try {
    if (is_expression && pattern.size() > kLongestExpression)
      throw std::regex_error(std::regex_constants::error_complexity);
    if (is_expression) made.expression.emplace(pattern.substr(3), kSyntax);
  } catch (const std::regex_error&) {
    model.warnings.push_back(
        fmt::format("the pattern '{:.200}' cannot be read, and is left out", pattern));
    return;
  }
  texts_.push_back(plain);
  const std::optional<Count> layer = has_choices ? std::nullopt : number_after("layers.", plain);
  // In a regular expression, only an escaped dot surely ends the number.
  const bool is_one_layer =
      layer && (!is_expression || pattern.find(fmt::format(".{}\\.", *layer)) != std::string::npos);
  const bool has_digits = without(plain, "[0-9]").find_first_of(kDigits) != std::string::npos;
  (is_one_layer ? of_one_layer_[*layer]
   : has_digits ? with_digits_
                : without_digits_)
      .push_back(std::move(made));
}

const ModulePatterns::Pattern* ModulePatterns::first_fit(const Patterns& patterns,
                                                         const std::string& name) {
  const std::string padded = "." + name + ".weight.";
  const auto found = std::ranges::find_if(patterns, [&](const Pattern& pattern) {
    if (pattern.expression)
      return std::regex_search(name, *pattern.expression, std::regex_constants::match_continuous);
    if (pattern.glob.front() != '*') return padded.find(pattern.glob) != std::string::npos;
    return ::fnmatch(pattern.glob.c_str(), padded.c_str(), 0) == 0;
  });
  return found == patterns.end() ? nullptr : &*found;
}

const ModulePatterns::Pattern* ModulePatterns::first_fit(const ModuleName& name) const {
  const std::string number = std::to_string(name.layer);
  const std::string whole = name.before + number + name.after;
  // Without digits, a pattern can tell layers apart only by the length of their numbers.
  const auto [known, is_new] =
      fits_without_digits_.try_emplace(name.before + std::string(number.size(), '0') + name.after);
  if (is_new) known->second = first_fit(without_digits_, whole);
  const auto own = of_one_layer_.find(name.layer);
  const Pattern* first = known->second;
  for (const Pattern* fit :
       {first_fit(with_digits_, whole),
        own == of_one_layer_.end() ? nullptr : first_fit(own->second, whole)}) {
    if (fit != nullptr && (first == nullptr || fit->rank < first->rank)) first = fit;
  }
  return first;
}

std::optional<std::size_t> ModulePatterns::find(const Module& module) const {
  const Pattern* first = nullptr;
  for (const ModuleName& name : module) {
    const Pattern* fit = empty() ? nullptr : first_fit(name);
    if (fit != nullptr && (first == nullptr || fit->rank < first->rank)) first = fit;
  }
  return first == nullptr ? std::nullopt : std::optional(first->number);
}

std::optional<std::size_t> ModulePatterns::find(const std::string& name) const {
  const Pattern* fit = first_fit(without_digits_, name);
  return fit == nullptr ? std::nullopt : std::optional(fit->number);
}

}  // namespace warpline::hugging_face
