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
  /// Labels keep off the line, if there is room nearby.
  void add_line(Spot from, Spot to) {
    std::ranges::copy(specks_along(from, to), std::back_inserter(lines_));
  }
  /// Labels avoid the mark, and the labels of other marks also keep some distance from it.
  void add_mark(Spot at, double radius) {
    avoid(marks_.emplace_back(Box::around(at, radius, radius)));
  }

  [[nodiscard]] bool is_free(const Box& box) const {
    return box.left >= area_.left && box.right <= area_.right && box.top >= area_.top &&
           box.bottom <= area_.bottom && !meets_any(box, taken_);
  }

  /// Takes the box if it is free, and returns whether it was.
  bool claim(const Box& box) {
    if (!is_free(box)) return false;
    avoid(box);
    return true;
  }

  /// Takes the nearest free place for a mark's label. Returns nothing if there is none.
  std::optional<Box> place(Spot mark, double radius, double width) {
    std::optional<Box> box = find_place(mark, radius, width, lines_);
    if (!box) box = find_place(mark, radius, width, {});
    if (!box) return box;
    avoid(labels_.emplace_back(*box));
    for (const Box& speck : specks_along(mark, box->nearest(mark))) avoid(speck);
    return box;
  }

 private:
  /// Tiny boxes along a line, which stand in for the line in overlap tests.
  static std::vector<Box> specks_along(Spot from, Spot to) {
    constexpr double kStep = 5;
    const double steps = std::hypot(to.x - from.x, to.y - from.y) / kStep;
    std::vector<Box> specks(static_cast<std::size_t>(std::ceil(steps)));
    for (double step = 0; Box & speck : specks) {
      const double share = step++ / steps;
      speck = Box::around({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, 1, 1);
    }
    return specks;
  }

  static bool meets_any(const Box& box, std::span<const Box> others) {
    return std::ranges::any_of(others, [&](const Box& other) { return box.meets(other); });
  }

  /// A free box near the mark, whose line to the mark crosses no label and no other mark.
  [[nodiscard]] std::optional<Box> find_place(Spot mark, double radius, double width,
                                              std::span<const Box> also_avoided) const {
    // Below and to the right come first, since ceilings and rising lines leave those free.
    constexpr auto kWays =
        std::to_array<Spot>({{1, 0}, {1, 1}, {0, 1}, {-1, 0}, {-1, 1}, {1, -1}, {0, -1}, {-1, -1}});
    const auto is_in_the_way = [&](const Box& speck) {
      return meets_any(speck, labels_) || meets_other_mark(speck, mark);
    };
    for (const double gap : {3, 14, 28, 44, 62, 82}) {
      for (const Spot& way : kWays) {
        const double reach = (radius + gap) / std::hypot(way.x, way.y);
        const Spot middle{mark.x + way.x * (reach + width / 2),
                          mark.y + way.y * (reach + kLineHeight / 2)};
        const Box box = Box::around(middle, width / 2, kLineHeight / 2 + 1);
        if (is_free(box) && !misleads(box, mark) && !meets_any(box, also_avoided) &&
            std::ranges::none_of(specks_along(mark, box.nearest(mark)), is_in_the_way))
          return box;
      }
    }
    return std::nullopt;
  }

  /// A label right beside another mark would seem to belong to that one.
  [[nodiscard]] bool misleads(const Box& label, Spot mark) const {
    return meets_other_mark({label.left - 8, label.top - 3, label.right + 8, label.bottom + 3},
                            mark);
  }

  [[nodiscard]] bool meets_other_mark(const Box& box, Spot mark) const {
    return std::ranges::any_of(marks_, [&](const Box& other) {
      return other.meets(box) && !other.meets(Box::around(mark, 1, 1));
    });
  }

  Box area_;
  std::vector<Box> taken_;
  std::vector<Box> marks_;
  std::vector<Box> labels_;
  std::vector<Box> lines_;
};

}  // namespace warpline
