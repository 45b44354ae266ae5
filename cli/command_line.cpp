#include "cli/command_line.hpp"

#include <algorithm>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "api/commands.hpp"
#include "cli/output.hpp"
#include "report/version.hpp"
#include "studies/kernel_sizes.hpp"
#include "studies/options.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr std::size_t kHelpColumn = 30;

const Option& option_for(const std::vector<Option>& options, std::string_view flag) {
  std::vector<std::string> flags;
  for (const Option& option : options) {
    if (option.name == canonical_name(flag.substr(2))) return option;
    if (!option.is_positional()) flags.push_back(flag_of(option.name));
  }
  throw InputError(unknown_option("option", flag, Names(flags.begin(), flags.end())));
}

/// Spells each flag as CLI11 knows it, and gives a bare boolean its value. The word after a boolean
/// is its value unless the command could take it as a file.
std::vector<std::string> normalised(const std::vector<Option>& options,
                                    std::span<const std::string> words) {
  const bool takes_files = std::ranges::any_of(options, &Option::is_positional);
  const auto is_boolean_value = [&](const std::string& word) {
    const Names booleans{"true", "false", "yes", "no", "1", "0"};
    return takes_files ? contains(booleans, lowercase(word)) : !word.starts_with('-');
  };
  std::vector<std::string> result;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with("--") || word == "--" || word == "--help" || word == "--version") {
      result.push_back(word);
      continue;
    }
    const std::size_t equals = word.find('=');
    const Option& option = option_for(options, std::string_view(word).substr(0, equals));
    const bool more = i + 1 < words.size() && !words[i + 1].starts_with("--");
    std::string value = "true";
    if (equals != std::string::npos) {
      value = word.substr(equals + 1);
    } else if (more && (option.arity != Arity::flag || is_boolean_value(words[i + 1]))) {
      value = words[++i];
    } else if (option.arity != Arity::flag) {
      throw InputError(fmt::format("{} needs a value", word));
    }
    if (!option.is_positional()) result.push_back(flag_of(option.name));
    result.push_back(value);
  }
  return result;
}

/// A rough first parse that pairs each flag with the next word. That is enough to find the files,
/// such as a kernel file, that add options to a command.
Arguments first_reading(std::span<const std::string> words) {
  Arguments arguments;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with("--")) continue;
    const std::size_t equals = word.find('=');
    const std::string name = canonical_name(word.substr(2, equals - 2));
    if (equals != std::string::npos) {
      arguments.given.push_back({name, word.substr(equals + 1)});
    } else if (i + 1 < words.size() && !words[i + 1].starts_with("--")) {
      arguments.given.push_back({name, words[i + 1]});
    }
  }
  return arguments;
}

CLI::Option* declare(CLI::App& app, const Option& option) {
  std::string names = option.is_positional() ? option.name : flag_of(option.name);
  if (option.letter != 0) names = fmt::format("-{},{}", option.letter, names);
  CLI::Option* declared = app.add_option(names)->description(option.help);
  declared->type_name(option.arity == Arity::flag ? "[BOOL]" : option.value_name);
  if (option.arity == Arity::positionals) return declared->expected(0, -1)->allow_extra_args();
  if (option.arity == Arity::positional) return declared->required();
  return declared->group(option.group)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

}  // namespace

int dispatch(const Command& root, std::vector<std::string> words, const Console& console) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const auto [command, path] = take_command(root, words);
  if (!command->run &&
      (words.empty() || !contains(Names{"-h", "--help", "--version"}, words.front()))) {
    throw InputError(missing_command(*command, path) + ". See --help.");
  }
  // Only the command that is named is declared, which keeps start-up short.
  CLI::App app(command->summary, path);
  app.get_formatter()->column_width(kHelpColumn);
  if (command == &root) app.set_version_flag("--version", "warpline " + std::string(version()));
  std::string footer = "Examples:";
  for (const std::string& example : command->examples) footer += "\n  warpline " + example;
  app.footer(footer);
  for (const Command& child : command->children) {
    app.add_subcommand(child.name, child.summary)->group("Commands");
  }
  std::map<const CLI::Option*, const Option*> declared;
  const std::vector<Option> options = options_for(*command, first_reading(words));
  for (const Option& option : options) declared[declare(app, option)] = &option;

  words = normalised(options, words);
  std::ranges::reverse(words);  // CLI11 takes words from the back
  try {
    app.parse(words);
  } catch (const CLI::Success& request) {
    return app.exit(request, console.out, console.err);
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}. See '{} --help'.", error.what(), path));
  }

  Arguments arguments;
  std::map<const CLI::Option*, std::size_t> taken;
  for (const CLI::Option* option : app.parse_order()) {
    arguments.given.push_back({declared.at(option)->name, option->results().at(taken[option]++)});
  }
  try {
    return run_and_write(*command, arguments, console);
  } catch (const MissingInput& error) {
    if (command->examples.empty()) throw;
    throw InputError(
        fmt::format("{}. For example: {} {}", error.what(), root.name, command->examples.front()));
  }
}

}  // namespace warpline
