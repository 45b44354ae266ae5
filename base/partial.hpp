// A subset of a struct's fields, which can override those of another instance.
#pragma once

#include <bit>
#include <cstdint>

#include "base/schema.hpp"

namespace warpline {

/// `Whole` has a static schema() of at most 64 fields.
template <class Whole>
class Partial {
 public:
  /// The fields of Whole, each made optional.
  static const Schema<Partial>& schema() {
    static const Schema<Partial> partial = [] {
      Schema<Partial> result;
      for (std::size_t i = 0; i < Whole::schema().fields().size(); ++i) {
        FieldInfo info = field_at(i);
        info.rule.optional = true;
        result.add({info, [i](Partial& part, const Value& value) { part.set(i, value); },
                    [i](const Partial& part) { return part.get(i); }});
      }
      return result;
    }();
    return partial;
  }

  [[nodiscard]] bool empty() const { return given_ == 0; }

  /// The value of the field at this index in the schema; Unset if it is not given.
  [[nodiscard]] Value get(std::size_t index) const {
    return (given_ & bit(index)) == 0 ? Unset{} : field_at(index).get(values_);
  }
  void set(std::size_t index, const Value& value) {
    given_ &= ~bit(index);
    if (std::holds_alternative<Unset>(value)) return;
    given_ |= bit(index);
    field_at(index).set(values_, value);
  }

  void lay_over(Partial& other) const {
    lay_over(other.values_);
    other.given_ |= given_;
  }
  void lay_over(Whole& whole) const {
    for (std::uint64_t left = given_; left != 0; left &= left - 1) {
      const Field<Whole>& field = field_at(static_cast<std::size_t>(std::countr_zero(left)));
      field.set(whole, field.get(values_));
    }
  }

 private:
  static constexpr std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << index; }
  static const Field<Whole>& field_at(std::size_t index) { return Whole::schema().fields()[index]; }

  Whole values_;
  std::uint64_t given_ = 0;
};

}  // namespace warpline
