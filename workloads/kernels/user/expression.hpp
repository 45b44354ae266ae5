// Arithmetic on named values, parsed once and then worked out any number of times on any thread.
// Only expression.cpp knows the parser library.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace warpline {

inline constexpr std::size_t kLongestExpression = 1000;  ///< characters
inline constexpr std::size_t kDeepestExpression = 32;    ///< levels of brackets

class Expression {
 public:
  /// Maps a name to its slot among the values. It throws InputError if there is no such name.
  using Resolver = std::function<std::size_t(std::string_view name)>;

  /// An operator or a function. It returns NaN where it has no value.
  struct Function {
    double (*apply)(double, double) = nullptr;
    std::string_view fault;  ///< what NaN means, such as "divides by zero"
  };

  struct Node {
    enum class Kind : std::uint8_t { number, name, call, choice } kind = Kind::number;
    double number = 0;
    std::size_t slot = 0;
    Function function;
    std::array<std::size_t, 3> operands{};  ///< a unary function has the same operand twice
  };

  /// A plain number.
  Expression(double number = 0) : number_(number) {}
  /// Letter case does not matter. Throws InputError.
  Expression(std::string_view text, const Resolver& resolve);

  /// Whether a built-in value, such as `bf16` or `true`, has that name.
  static bool is_built_in(std::string_view name);

  /// Its value, if it is only a number or a built-in value.
  [[nodiscard]] std::optional<double> number() const {
    return nodes_.empty() ? std::optional(number_) : std::nullopt;
  }
  /// The slots of the names that the expression reads, each once.
  [[nodiscard]] std::vector<std::size_t> slots() const;
  /// Evaluates the expression. Sets `fault` if a function has no value, or if a name's value is
  /// NaN.
  double value(std::span<const double> values, std::string_view& fault) const {
    return nodes_.empty() ? number_ : value_of(nodes_.size() - 1, values, fault);
  }

 private:
  double value_of(std::size_t place, std::span<const double> values, std::string_view& fault) const;

  double number_ = 0;
  std::vector<Node> nodes_;  ///< each after its operands
};

}  // namespace warpline
