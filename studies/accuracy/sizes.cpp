#include "studies/accuracy/sizes.hpp"

#include <fmt/core.h>

#include "studies/accuracy/record.hpp"

namespace warpline {
namespace {

std::string joined_numbers(std::span<const double> numbers, std::string_view separator) {
  std::string text;
  for (const double number : numbers)
    text += fmt::format("{}{}", text.empty() ? "" : separator, number);
  return text;
}

std::string short_number(double number) {
  return number < 1e10 ? fmt::format("{:.0f}", number) : fmt::format("{:.2g}", number);
}

}  // namespace

std::string SizeRange::describe_miss(double value) const {
  const std::string measured = !listed.empty() ? joined_numbers(listed, ", ")
                               : least == most ? short_number(least)
                                               : short_number(least) + " to " + short_number(most);
  return fmt::format("{} {} (only {})", name, short_number(value), measured);
}

std::vector<SizeRange> parse_ranges(std::string_view text) {
  std::vector<SizeRange> ranges;
  if (text.empty()) return ranges;
  for (const std::string_view item : split(text, ' ')) {
    const std::size_t equals = item.find('=');
    const std::string_view values = item.substr(equals + 1);
    SizeRange& range = ranges.emplace_back(SizeRange{item.substr(0, equals)});
    if (const std::size_t colon = values.find(':'); colon != std::string_view::npos) {
      range.least = recorded_number(values.substr(0, colon));
      range.most = recorded_number(values.substr(colon + 1));
      continue;
    }
    for (const std::string_view value : split(values, '|'))
      range.listed.push_back(recorded_number(value));
    range.least = range.listed.front();
    range.most = range.listed.back();
  }
  return ranges;
}

std::string format_ranges(std::span<const SizeRange> ranges) {
  std::vector<std::string> items;
  for (const auto& [name, least, most, listed] : ranges) {
    items.push_back(listed.empty() ? fmt::format("{}={}:{}", name, least, most)
                                   : fmt::format("{}={}", name, joined_numbers(listed, "|")));
  }
  return join(items, " ");
}

}  // namespace warpline
