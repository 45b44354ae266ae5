#include "validation/harness/card_file.hpp"

#include <fmt/core.h>

#include "base/cell.hpp"
#include "validation/import/nearest_gpu.hpp"

namespace warpline {

std::string nearest_gpu(const Card& card) {
  if (const std::string_view named = gpu_shelf().builtin_name(card.name); !named.empty())
    return std::string(named);
  if (const Names gpus = gpus_of_capability(card.capability); !gpus.empty())
    return std::string(gpus.front());
  throw InputError(fmt::format(
      "no built-in GPU has the compute capability {}.{} of '{}'; name the nearest with --hw",
      card.capability / 10, card.capability % 10, card.name));
}

std::string card_file(const Card& card, std::string_view parent,
                      std::span<const CardValue> values) {
  constexpr int kMeasuredDigits = 4;
  constexpr int kReportedDigits = 9;
  std::string text = fmt::format(
      "# Written by warpline-measure, with {}.\n"
      "# The constants that it inherits were fitted with other values than these, so calibrate "
      "it.\n"
      "format = {}\ninherits = {}\nname = {}\ndescription = {}\n\n",
      printable(card.versions), kFormatVersion, toml_string(parent), toml_string(card.name),
      toml_string(card.name + ", as measured"));
  if (gpu_shelf().builtin_name(card.name) != parent) {
    text += fmt::format("# This card is not {}, from which it takes whatever is not given here.\n",
                        printable(parent));
  }
  for (const auto& [key, value, measured, source, for_comparison] : values) {
    const FieldInfo& field = GpuSpec::schema().at(key);
    if (const std::string refusal = field.refusal(value, fmt::format("{:g}", value));
        !refusal.empty()) {
      text += fmt::format("# Left out: {}\n", refusal);
      continue;
    }
    const std::string written =
        format_quantity(value, field.rule.unit, measured ? kMeasuredDigits : kReportedDigits);
    if (for_comparison) {
      text += fmt::format("# {} keeps its inherited value, which calibrate fits; {} gave {}.\n",
                          key, source, written);
      continue;
    }
    text += fmt::format("{} = {{ value = {}, status = \"{}\", source = {} }}\n", key,
                        parse_number(written) ? written : toml_string(written),
                        measured ? "measured" : "datasheet", toml_string(source));
  }
  return text;
}

}  // namespace warpline
