#include "studies/options.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace warpline {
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

void assign(std::vector<Assignment>& assignments, const Assignment& given) {
  const auto found = std::ranges::find(assignments, given.name, &Assignment::name);
  (found == assignments.end() ? assignments.emplace_back() : *found) = given;
}

}  // namespace warpline
