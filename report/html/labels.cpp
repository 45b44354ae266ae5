#include "report/html/labels.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace warpline {

void LabelPlacer::add_mark(Spot middle, double radius) {
  avoid(marks_.emplace_back(
      Box{middle.x - radius, middle.y - radius, middle.x + radius, middle.y + radius}));
}

bool LabelPlacer::is_free(const Box& box) const {
  return box.left >= area_.left && box.right <= area_.right && box.top >= area_.top &&
         box.bottom <= area_.bottom &&
         std::ranges::none_of(taken_, [&](const Box& other) { return box.meets(other); });
}

std::optional<Box> LabelPlacer::place(Spot mark, double radius, double width) {
  // Below and to the right come first, since ceilings and rising lines leave those free.
  constexpr auto kWays =
      std::to_array<Spot>({{1, 0}, {1, 1}, {0, 1}, {-1, 0}, {-1, 1}, {1, -1}, {0, -1}, {-1, -1}});
  // A label right beside another mark would seem to be that one's.
  const Box centre{mark.x - 1, mark.y - 1, mark.x + 1, mark.y + 1};
  const auto misleads = [&](const Box& box) {
    const Box around{box.left - 8, box.top - 3, box.right + 8, box.bottom + 3};
    return std::ranges::any_of(
        marks_, [&](const Box& other) { return other.meets(around) && !other.meets(centre); });
  };
  for (const double gap : {3, 14, 28, 44, 62, 82}) {
    for (const Spot& way : kWays) {
      const double reach = (radius + gap) / std::hypot(way.x, way.y);
      const Spot middle{mark.x + way.x * (reach + width / 2),
                        mark.y + way.y * (reach + kLineHeight / 2)};
      const Box box{middle.x - width / 2, middle.y - kLineHeight / 2 - 1, middle.x + width / 2,
                    middle.y + kLineHeight / 2 + 1};
      if (!is_free(box) || misleads(box)) continue;
      avoid(box);
      return box;
    }
  }
  return std::nullopt;
}

}  // namespace warpline
