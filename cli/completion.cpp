#include "cli/completion.hpp"

#include <algorithm>

#include "studies/wording.hpp"
#include "validation/scoring.hpp"
#include "workloads/routing/policy.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

using Words = std::vector<std::string>;

Words values_of(const Option& option) {
  Names names = option.choices;
  if (option.name == "hw" || option.name == "gpu") names = gpu_shelf().names();
  if (option.name == "model") names = model_shelf().names();
  if (option.name == "policy") names = choices_of(Policy{}).names;
  if (option.name == "by") names = choices_of(Facet{}).names;
  Words values(names.begin(), names.end());
  if (option.name == "set" || option.name == "fit") {
    for (const auto& field : GpuSpec::schema().fields())
      values.push_back(field.name + (option.name == "set" ? "=" : ""));
  }
  return values;
}

/// What may come after `before`, the words that follow the command's name.
Words candidates(const Command& command, std::span<const std::string> before, bool wants_flag) {
  Words words;
  if (!before.empty() && before.back() == "=") before = before.first(before.size() - 1);
  for (const Option& option : command.options) {
    const bool is_named = !before.empty() && (before.back() == flag_of(option.name) ||
                                              before.back() == std::string{'-', option.letter});
    if (is_named && option.arity != Arity::flag) return values_of(option);
    if (wants_flag && !option.is_positional()) words.push_back(flag_of(option.name));
    if (!wants_flag && option.arity == Arity::positional) words = values_of(option);
  }
  if (wants_flag) words.emplace_back("--help");
  for (const Command& child : command.children) words.push_back(child.name);
  return words;
}

}  // namespace

Words completions(const Command& root, std::span<const std::string> words) {
  const Command* command = &root;
  for (; words.size() > 1; words = words.subspan(1)) {
    const auto child = std::ranges::find(command->children, words.front(), &Command::name);
    if (child == command->children.end()) break;
    command = &*child;
  }
  if (words.empty()) return {};
  const bool after_equals = words.back() == "=";  // Bash makes that a word
  const std::string typed = after_equals ? "" : words.back();
  const std::string earlier_items = typed.substr(0, typed.rfind(',') + 1);
  Words found = candidates(*command, words.first(words.size() - 1), typed.starts_with('-'));
  if (command == &root && typed.starts_with('-')) found.emplace_back("--version");
  for (std::string& word : found) word.insert(0, earlier_items);
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(typed); });
  return found;
}

}  // namespace warpline
