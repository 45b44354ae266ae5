// A heat map, with lines between cells whose causes (such as their limiters) differ.
#pragma once

#include <functional>

#include "report/html/scale.hpp"
#include "report/html/svg.hpp"

namespace warpline {

struct HeatCell {
  double value = 0;  ///< NaN if there is none
  std::string_view cause;
  std::string tip;
};

struct HeatMap {
  std::string x_title;
  std::string y_title;
  Scale colors;
  std::vector<std::string> x_names;
  std::vector<std::string> y_names;  ///< from the bottom up
  std::function<HeatCell(std::size_t x, std::size_t y)> cell;

  /// Where cells would be too small to see, it draws an even sample of them.
  std::string operator()(double width) const;
};

}  // namespace warpline
