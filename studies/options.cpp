#include "studies/options.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/core.h>

#include "hw/contradictions.hpp"
#include "workloads/kernels/user/sizes.hpp"

namespace warpline {
namespace {

constexpr auto kParallelisms = std::to_array<Alias>({{"tp", "tensor"},
                                                     {"pp", "pipeline"},
                                                     {"dp", "data"},
                                                     {"ep", "expert"},
                                                     {"cp", "context"},
                                                     {"sp", "sequence"},
                                                     {"etp", "expert tensor"},
                                                     {"vpp", "virtual pipeline"},
                                                     {"dcp", "decode context"}});

/// The first or the last value of a sweep's list or range, or else the one value.
std::string_view end_of_axis(std::string_view text, bool last) {
  const Names items = split(text, ',');
  const Names bounds = split(last ? items.back() : items.front(), ':');
  return last && bounds.size() > 1 ? bounds[1] : bounds[0];
}

/// The GPU's warnings with each swept setting at its first value, except `last` at its final value.
Sentences warnings_at(std::string_view hw, const Overrides& overrides, const Assignment* last) {
  std::error_code ignored;  // a pipe can be read only once, so it is left to the command
  if (gpu_shelf().builtin_name(hw).empty() && !std::filesystem::is_regular_file(hw, ignored))
    return {};
  try {
    Platform platform = *shared_platform(hw);
    for (const Assignment& setting : overrides.settings) {
      if (!setting.name.starts_with("recipes."))
        platform.set(setting.name, end_of_axis(setting.text, &setting == last));
    }
    return warnings_about(platform.gpu());
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

Option option_of(const FieldInfo& field, const Value& usual) {
  Option option{field.name, std::string(field.help), "N", Arity::value, "Parameters"};
  option.kind = field.kind;
  if (field.kind == Kind::flag) option.arity = Arity::flag;
  if (field.kind == Kind::text || field.kind == Kind::choice) option.value_name = "NAME";
  if (field.kind == Kind::choices) option.value_name = "LIST";
  if (field.kind == Kind::counts) option.value_name = "N+N+...";
  if (field.choices != nullptr) {
    option.choices = field.choices->names;
    option.help += ": " + join(option.choices);
  }
  if (field.rule.required) {
    option.help += " (required)";
  } else if (!field.is_unset(usual)) {
    option.help += fmt::format(" (default {})", field.format(usual));
  }
  return option;
}

void add_hardware_options(Command& command, std::string_view hw_help) {
  command.options.push_back({"hw",
                             fmt::format("{} or a TOML file{}", join(gpu_shelf().names()), hw_help),
                             "GPU", Arity::value, "Hardware"});
  command.options.push_back({"set",
                             "change a value, as in dram.bandwidth=4.8TB/s or tensor.rate=2x; "
                             "repeatable; 'hw show' lists the keys",
                             "KEY=VALUE", Arity::values, "Hardware"});
}

void refuse_missing_hw() {
  throw MissingInput(
      fmt::format("hw is missing: give --hw {} or a TOML file", join(gpu_shelf().names())), "hw");
}

Overrides overrides_of(const Arguments& arguments,
                       const std::function<bool(std::string_view)>& is_parameter) {
  Overrides overrides{.hw = arguments.find("hw").value_or("")};
  for (const Assignment& given : arguments.given) {
    // `file` also names the file of cases for commands such as `predict`.
    if (given.name == "file" && !is_kernel_reference(given.text)) continue;
    if (given.name != "hw" && is_parameter(given.name)) assign(overrides.parameters, given);
    if (given.name != "set") continue;
    const std::size_t equals = given.text.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--set takes KEY=VALUE, not '{}'", given.text), "set");
    }
    assign(overrides.settings,
           {canonical_name(given.text.substr(0, equals)), given.text.substr(equals + 1)});
  }
  const auto is_peak = [](const Assignment& given) {
    return dimension_of(given.text) == Dimension::flop_rate;
  };
  std::stable_partition(overrides.settings.begin(), overrides.settings.end(),
                        std::not_fn(is_peak));  // see kSetLast
  return overrides;
}

Overrides overrides_of(const Arguments& arguments) {
  static const Names names = case_columns();
  return overrides_of(arguments, [](std::string_view name) { return contains(names, name); });
}

Sentences check_hardware(const Platform& platform) {
  if (platform.is_stock()) return {};
  refuse_impossible(platform.gpu(), platform.loaded_file().spec);
  return warnings_about(platform.gpu());
}

Sentences hardware_warnings(const Arguments& arguments) {
  const Overrides overrides = overrides_of(arguments, [](std::string_view) { return false; });
  const std::string named = arguments.find("gpu").value_or(overrides.hw);
  Sentences warnings;
  for (const std::string_view hw : split(named, ',')) {
    if (overrides.settings.empty() && !gpu_shelf().builtin_name(hw).empty()) continue;
    Sentences found = warnings_at(hw, overrides, nullptr);
    for (const Assignment& setting : overrides.settings) {
      if (found.empty() && end_of_axis(setting.text, true) != setting.text)
        found = warnings_at(hw, overrides, &setting);
    }
    append(warnings, found);
  }
  return warnings;
}

std::string unknown_option(std::string_view what, std::string_view word, const Names& known) {
  if (word == "--gpus" && contains(known, "--vpp"))
    return "unknown option '--gpus': the job has tp x cp x dp x pp GPUs; `search train` takes "
           "--gpus";
  const std::string_view bare = word.substr(word.find_last_of("-_") + 1);  // as in --prefill-pp
  const auto* kind = std::ranges::find(kParallelisms, bare, &Alias::spelling);
  if (kind == kParallelisms.end() || !misspelt_name(word, known).empty())
    return unknown(what, word, known);
  return fmt::format("unknown {} '{}': {} parallelism is not modelled as a choice of this command",
                     what, word, kind->name);
}

void assign(std::vector<Assignment>& assignments, const Assignment& given) {
  const auto found = std::ranges::find(assignments, given.name, &Assignment::name);
  (found == assignments.end() ? assignments.emplace_back() : *found) = given;
}

}  // namespace warpline
