// The values of one swept parameter: "a,b,c", "1:1000", "0:4096:+128", "128:8192:x2" or a mix.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/field.hpp"

namespace warpline {

/// The most points in an axis, and in a sweep.
inline constexpr Count kMostPoints = 1'000'000'000'000;

class Axis {
 public:
  /// Reads one value as `field` would take it. It lets a hardware key take factors.
  using Parser = std::function<Value(const FieldInfo& field, std::string_view text)>;

  /// Ranges are not expanded. Throws InputError on text that cannot be parsed. A number outside the
  /// field's bounds is refused here only if it is the only value; otherwise check() reports it.
  Axis(const FieldInfo& field, std::string_view text, const Parser& parse);

  [[nodiscard]] Count size() const { return size_; }
  [[nodiscard]] Value at(Count index) const;
  /// Why the field does not take a value of this axis; empty if it does.
  [[nodiscard]] std::string check(const Value& value) const;

 private:
  struct Run {
    Count first_index = 0;
    Count size = 1;
    Value start;
    double step = 0;  ///< 0 for a single value
    bool geometric = false;
    std::vector<double> powers;  ///< a geometric step's first powers, cached as pow is slow
  };

  [[nodiscard]] Run range(std::string_view text, const Parser& parse) const;
  [[nodiscard]] Value typed(double number) const;

  const FieldInfo* field_;
  std::vector<Run> runs_;
  Count size_ = 0;
};

}  // namespace warpline
