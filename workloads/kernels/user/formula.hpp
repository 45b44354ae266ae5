// An expression with its place in a kernel's file, so that an error can give its line and numbers.
#pragma once

#include <string>

#include "base/arithmetic.hpp"
#include "workloads/kernels/user/expression.hpp"

namespace warpline {

/// A formula with no text holds the default of a key that the file leaves out.
struct Formula {
  Expression expression;
  std::string text;
  std::string place;  ///< "FILE, line N: KEY"

  [[nodiscard]] bool is_given() const { return !text.empty(); }
};

/// The values of a file's names, for one prediction.
class Calculator {
 public:
  /// The names must outlive it.
  explicit Calculator(std::span<const std::string> names) : names_(names), values_(names.size()) {}

  void set(std::size_t slot, double value) { values_[slot] = value; }
  [[nodiscard]] double get(std::size_t slot) const { return values_[slot]; }

  /// Each throws an InputError that gives the formula's place and the values that it read.
  [[nodiscard]] double any(const Formula& formula) const;
  [[nodiscard]] double within(const Formula& formula, double least, double most) const;
  [[nodiscard]] Count whole(const Formula& formula, Count least, Count most) const;
  [[nodiscard]] bool holds(const Formula& formula) const { return any(formula) != 0; }
  /// "PLACE: COMPLAINT ('TEXT', where m = 4, n = 0)"
  [[noreturn]] void refuse(const Formula& formula, std::string_view complaint) const;

 private:
  std::span<const std::string> names_;
  std::vector<double> values_;
};

}  // namespace warpline
