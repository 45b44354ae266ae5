// One named parameter: what it accepts, and how its values are read from and written as text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace warpline {

using Counts = std::vector<Count>;

/// Lists join their items with this, since a comma separates a sweep's points.
inline constexpr char kListSeparator = '+';

/// The value of an optional field that has not been given.
using Unset = std::monostate;

/// A choice is held as its index.
using Value = std::variant<bool, Count, double, std::string, Counts, Unset>;

enum class Kind : std::uint8_t { flag, count, quantity, choice, text, counts, choices };

/// Another spelling of a choice.
struct Alias {
  std::string_view spelling;
  std::string_view name;
};

/// The names of an enum's values. An enum joins the schema by overloading choices_of().
struct Choices {
  Names names;
  std::vector<Alias> aliases = {};
};

/// The values that a field accepts.
struct Rule {
  Dimension unit = Dimension::none;
  double min = 0;
  double max = 1e18;
  /// There is no default. The member's initial value (0) stands for "not given".
  bool required = false;
  /// The model chooses the value if it is not given. The initial value (0 or empty) means "auto".
  bool automatic = false;
  /// Like `automatic`, for a member whose 0 is a real value. Unset, written "default", means not
  /// given.
  bool optional = false;
  /// The field's name gives the unit, so a bare number is in the base unit.
  bool names_unit = false;
};

constexpr Rule between(double min, double max, Dimension unit = Dimension::none) {
  return {.unit = unit, .min = min, .max = max};
}
constexpr Rule required(Rule rule) {
  rule.required = true;
  return rule;
}
constexpr Rule automatic(Rule rule = {}) {
  rule.automatic = true;
  return rule;
}

/// Libraries index a tensor's dimension with 32 bits.
inline constexpr double kLargestSide = 2147483647;
/// A tensor has at most 2^48 elements, so that no count of tiles overflows.
inline constexpr double kMostElements = 281474976710656;
inline constexpr Rule kLength = between(1, kLargestSide);
inline constexpr Rule kCycles = between(0, 1e9, Dimension::cycles);

struct FieldInfo {
  std::string name;
  std::string_view help;
  Kind kind = Kind::text;
  Rule rule;
  const Choices* choices = nullptr;

  /// Throws an InputError that names the field and the text.
  [[nodiscard]] Value parse(std::string_view text) const;
  /// A count or quantity from a number in base units; `shown` is how errors quote it.
  [[nodiscard]] Value from_number(double number, std::string_view shown) const;
  /// Why from_number() would throw; empty if it would not.
  [[nodiscard]] std::string refusal(double number, std::string_view shown) const;
  /// Text that parse() reads back.
  [[nodiscard]] std::string format(const Value& value) const;
  /// Whether the value stands for "not given".
  [[nodiscard]] bool is_unset(const Value& value) const;
  [[nodiscard]] bool is_numeric() const { return kind == Kind::count || kind == Kind::quantity; }
};

/// Throws MissingInput for the first size that is 0. `whole` names the operation, such as "a gemm".
void require_given(std::string_view whole,
                   std::initializer_list<std::pair<std::string_view, Count>> sizes);

/// The number in a count or a quantity.
double as_number(const Value& value);

}  // namespace warpline
