// Labels that keep clear of each other, and of the marks.
#pragma once

#include <optional>

#include "report/html/svg.hpp"

namespace warpline {

class LabelPlacer {
 public:
  explicit LabelPlacer(const Box& area) : area_(area) {}

  void avoid(const Box& box) { taken_.push_back(box); }
  /// Labels avoid it too, and other marks' labels keep their distance.
  void add_mark(Spot middle, double radius);
  [[nodiscard]] bool is_free(const Box& box) const;
  /// The nearest free place for a label of a mark, which is then taken; nothing if there is none.
  std::optional<Box> place(Spot mark, double radius, double width);

 private:
  Box area_;
  std::vector<Box> taken_;
  std::vector<Box> marks_;
};

}  // namespace warpline
