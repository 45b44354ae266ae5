#include "studies/sweep/axis.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/error.hpp"

namespace warpline {
namespace {

constexpr double kLargest = 1e18;
constexpr Count kKeptPowers = 1024;
constexpr double kSlack = 1e-9;  // of a step, so that rounding does not drop a range's end

FieldInfo unbounded(FieldInfo field) {
  field.rule.min = -kLargest;
  field.rule.max = kLargest;
  return field;
}

}  // namespace

Axis::Axis(const FieldInfo& field, std::string_view text, const Parser& parse) : field_(&field) {
  const Names items = field.name == "name" || field.name == "toml" ? Names{text} : split(text, ',');
  for (const std::string_view item : items) {
    const bool lenient = field.is_numeric() && items.size() > 1;
    Run run = field.is_numeric() && item.find(':') != std::string_view::npos
                  ? range(item, parse)
                  : Run{.start = parse(lenient ? unbounded(field) : field, item)};
    run.first_index = size_;
    size_ += run.size;
    runs_.push_back(std::move(run));
  }
}

Axis::Run Axis::range(std::string_view text, const Parser& parse) const {
  const auto refuse = [&](std::string_view reason) {
    return InputError(fmt::format("{}: the range '{}' {}", field_->name, text, reason));
  };
  const Names parts = split(text, ':');
  if (parts.size() > 3) throw refuse("should be FROM:TO, FROM:TO:+STEP or FROM:TO:xFACTOR");
  FieldInfo loose = unbounded(*field_);
  loose.rule.optional = false;
  const double from = as_number(parse(loose, parts[0]));
  const double to = as_number(parse(loose, parts[1]));
  if (to < from) throw refuse("ends before it starts");

  Run run{.start = from, .step = 1};
  if (parts.size() == 3) {
    run.geometric = parts[2].starts_with('x') || parts[2].starts_with('X');
    run.step = run.geometric ? parse_number(parts[2].substr(1)).value_or(0)
                             : as_number(parse(loose, parts[2]));
  } else if (field_->kind != Kind::count || field_->rule.unit != Dimension::none ||
             parse_factor(parts[0])) {
    throw refuse("needs a step, as in :+STEP or :x2");
  }
  if (run.geometric && (run.step <= 1 || from <= 0)) {
    throw refuse("needs a factor above 1, and a start above zero");
  }
  if (run.step <= 0) throw refuse("needs a step above zero");
  const double steps =
      run.geometric ? std::log(to / from) / std::log(run.step) : (to - from) / run.step;
  if (steps >= real(kMostPoints)) throw refuse("has more than 10^12 points");
  run.size = static_cast<Count>(steps + kSlack) + 1;
  for (Count i = 0; run.geometric && i < std::min(run.size, kKeptPowers); ++i)
    run.powers.push_back(std::pow(run.step, real(i)));
  return run;
}

Value Axis::typed(double number) const {
  if (field_->kind == Kind::quantity) return number;
  return static_cast<Count>(std::llrint(number));
}

Value Axis::at(Count index) const {
  const Run& run = *(std::ranges::upper_bound(runs_, index, {}, &Run::first_index) - 1);
  if (run.step == 0) return run.start;
  const Count steps = index - run.first_index;
  const double start = std::get<double>(run.start);
  if (!run.geometric) return typed(start + run.step * real(steps));
  return typed(
      start * (steps < kKeptPowers ? run.powers[as_size(steps)] : std::pow(run.step, real(steps))));
}

std::string Axis::check(const Value& value) const {
  if (!field_->is_numeric() || std::holds_alternative<Unset>(value)) return {};
  const double number = as_number(value);
  const bool left_to_model = field_->rule.automatic && number == 0;
  if (left_to_model || (number >= field_->rule.min && number <= field_->rule.max)) return {};
  return field_->refusal(number, field_->format(value));
}

}  // namespace warpline
