#include "workloads/kernels/user/formula.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpline {

double Calculator::any(const Formula& formula) const {
  std::string_view fault;
  const double value = formula.expression.value(values_, fault);
  if (!fault.empty()) refuse(formula, fmt::format("it {}", fault));
  if (!std::isfinite(value)) refuse(formula, "it overflows");
  return value;
}

double Calculator::within(const Formula& formula, double least, double most) const {
  const double value = any(formula);
  if (value >= least && value <= most) return value;
  refuse(formula, fmt::format("it is {}, and must be at {} {}", value,
                              value < least ? "least" : "most", value < least ? least : most));
}

Count Calculator::whole(const Formula& formula, Count least, Count most) const {
  constexpr double kRounding = 1e-9;  // as in 0.1 * 30
  const double value = within(formula, real(least), real(most));
  if (std::abs(value - std::round(value)) <= kRounding)
    return static_cast<Count>(std::round(value));
  refuse(formula, fmt::format("it is {}, and must be a whole number; ceil_div() rounds up", value));
}

void Calculator::refuse(const Formula& formula, std::string_view complaint) const {
  if (formula.expression.number())
    throw InputError(fmt::format("{}: {}", formula.place, complaint));
  std::vector<std::string> values;
  for (const std::size_t slot : formula.expression.slots()) {
    values.push_back(std::isnan(get(slot)) ? names_[slot] + " has no value"
                                           : fmt::format("{} = {}", names_[slot], get(slot)));
  }
  throw InputError(fmt::format("{}: {} ('{}'{}{})", formula.place, complaint, formula.text,
                               values.empty() ? "" : ", where ", join(values)));
}

}  // namespace warpline
