// Labels that keep clear of each other, and of the marks.
#pragma once

#include <cmath>
#include <optional>

#include "report/html/svg.hpp"

namespace warpline {

class LabelPlacer {
 public:
  explicit LabelPlacer(const Box& area) : area_(area) {}

  void avoid(const Box& box) { taken_.push_back(box); }
  /// Labels avoid the mark, and the labels of other marks also keep some distance from it.
  void add_mark(Spot at, double radius) {
    avoid(marks_.emplace_back(Box::around(at, radius, radius)));
  }

  [[nodiscard]] bool is_free(const Box& box) const {
    return box.left >= area_.left && box.right <= area_.right && box.top >= area_.top &&
           box.bottom <= area_.bottom &&
           std::ranges::none_of(taken_, [&](const Box& other) { return box.meets(other); });
  }

  /// Takes the box if it is free, and returns whether it was.
  bool claim(const Box& box) {
    if (!is_free(box)) return false;
    avoid(box);
    return true;
  }

  /// Takes the nearest free place for a mark's label. Returns nothing if there is none.
  std::optional<Box> place(Spot mark, double radius, double width) {
    // Below and to the right come first, since ceilings and rising lines leave those free.
    constexpr auto kWays =
        std::to_array<Spot>({{1, 0}, {1, 1}, {0, 1}, {-1, 0}, {-1, 1}, {1, -1}, {0, -1}, {-1, -1}});
    for (const double gap : {3, 14, 28, 44, 62, 82}) {
      for (const Spot& way : kWays) {
        const double reach = (radius + gap) / std::hypot(way.x, way.y);
        const Spot middle{mark.x + way.x * (reach + width / 2),
                          mark.y + way.y * (reach + kLineHeight / 2)};
        const Box box = Box::around(middle, width / 2, kLineHeight / 2 + 1);
        if (!misleads(box, mark) && claim(box)) return box;
      }
    }
    return std::nullopt;
  }

 private:
  /// A label right beside another mark would seem to belong to that one.
  [[nodiscard]] bool misleads(const Box& label, Spot mark) const {
    const Box near{label.left - 8, label.top - 3, label.right + 8, label.bottom + 3};
    return std::ranges::any_of(marks_, [&](const Box& other) {
      return other.meets(near) && !other.meets(Box::around(mark, 1, 1));
    });
  }

  Box area_;
  std::vector<Box> taken_;
  std::vector<Box> marks_;
};

}  // namespace warpline
