#include "report/html/heat_map.hpp"

#include <cmath>

#include <fmt/core.h>

#include "report/html/labels.hpp"

namespace warpline {
namespace {

constexpr double kLeastCell = 7;
constexpr double kTop = 46;

/// From deep blue through teal to ochre: each step is lighter, and white lines show on all.
std::string shade(double share) {
  using Rgb = std::array<double, 3>;
  constexpr auto kStops = std::to_array<Rgb>(
      {{38, 32, 92}, {40, 92, 150}, {28, 146, 140}, {120, 176, 84}, {226, 180, 48}});
  const double place = std::clamp(share, 0.0, 0.9999) * (kStops.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  std::string text = "#";
  for (std::size_t i = 0; i < 3; ++i)
    text += fmt::format("{:02x}",
                        std::lround(std::lerp(kStops.at(below).at(i), kStops.at(below + 1).at(i),
                                              place - std::floor(place))));
  return text;
}

/// Up to `most` evenly spaced indices below `count`, including the first and the last.
std::vector<std::size_t> sample_of(std::size_t count, double most) {
  std::vector<std::size_t> places(std::min(count, static_cast<std::size_t>(most)));
  for (std::size_t i = 1; i < places.size(); ++i) places[i] = i * (count - 1) / (places.size() - 1);
  return places;
}

class Painter {
 public:
  Painter(const HeatMap& map, double width) : map_(map), svg_(width) {
    double names = 0;
    for (const std::string& name : map.y_names) names = std::max(names, text_width(name));
    area_ = {std::min(names, 110.0) + 28, kTop, width - 12,
             kTop + std::clamp(30.0 * real(std::ssize(map.y_names)), 130.0, 420.0)};
    xs_ = sample_of(map.x_names.size(), area_.width() / kLeastCell);
    ys_ = sample_of(map.y_names.size(), area_.height() / kLeastCell);
    for (const std::size_t y : ys_) {
      for (const std::size_t x : xs_) cells_.push_back(map.cell(x, y));
    }
  }

  std::string paint() {
    const Scale& scale = map_.colors;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      Box box = box_of(i);
      box.right += 0.4;  // so that no seam shows
      box.bottom += 0.4;
      const bool known = scale.shows(cells_[i].value);
      svg_.rectangle(box, known ? "cell" : "track", cells_[i].tip,
                     known ? shade(scale.share(cells_[i].value)) : "");
    }
    draw_edges();
    name_causes();
    draw_key(scale);
    draw_axes();
    return svg_.finish(area_.bottom + 44);
  }

 private:
  [[nodiscard]] Box box_of(std::size_t index) const {
    const double width = area_.width() / real(std::ssize(xs_));
    const double height = area_.height() / real(std::ssize(ys_));
    const std::size_t row = index / xs_.size();
    const double left = area_.left + width * static_cast<double>(index % xs_.size());
    const double bottom = area_.bottom - height * static_cast<double>(row);
    return {left, bottom - height, left + width, bottom};
  }
  [[nodiscard]] Spot middle_of(std::size_t index) const { return box_of(index).middle(); }

  void draw_edges() {
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const Box box = box_of(i);
      if (i % xs_.size() > 0 && cells_[i].cause != cells_[i - 1].cause)
        svg_.line({box.left, box.top}, {box.left, box.bottom}, "edge");
      if (i >= xs_.size() && cells_[i].cause != cells_[i - xs_.size()].cause)
        svg_.line({box.left, box.bottom}, {box.right, box.bottom}, "edge");
    }
  }

  /// Finds the connected cells that share the cause of `first`, and marks them as seen.
  std::vector<std::size_t> region_from(std::size_t first, std::vector<bool>& seen) const {
    std::vector<std::size_t> region{first};
    seen[first] = true;
    const std::size_t across = xs_.size();
    for (std::size_t i = 0; i < region.size(); ++i) {
      const std::size_t at = region[i];
      for (const std::size_t next :
           {at % across > 0 ? at - 1 : at, (at + 1) % across > 0 ? at + 1 : at, at - across,
            at + across}) {
        if (next >= cells_.size() || seen[next] || cells_[next].cause != cells_[first].cause)
          continue;
        seen[next] = true;
        region.push_back(next);
      }
    }
    return region;
  }

  /// Labels each region that is large enough, at the cell nearest its middle.
  void name_causes() {
    std::vector<bool> seen(cells_.size());
    std::vector<std::vector<std::size_t>> regions;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (!seen[i] && !cells_[i].cause.empty()) regions.push_back(region_from(i, seen));
    }
    std::ranges::stable_sort(regions, std::greater(), &std::vector<std::size_t>::size);
    LabelPlacer placer(area_);
    for (const std::vector<std::size_t>& region : regions) {
      const double count = real(std::ssize(region));
      Spot centre;
      for (const std::size_t i : region)
        centre = {centre.x + middle_of(i).x / count, centre.y + middle_of(i).y / count};
      Spot at = middle_of(std::ranges::min(region, {}, [&](std::size_t i) {
        return std::hypot(middle_of(i).x - centre.x, middle_of(i).y - centre.y);
      }));
      const std::string_view cause = cells_[region.front()].cause;
      const double half = text_width(cause) / 2;
      at = {std::clamp(at.x, area_.left + half, area_.right - half),
            std::clamp(at.y, area_.top + 9, area_.bottom - 9)};
      const Box box = Box::around(at, half, 8);
      const double region_area = count * box_of(0).width() * box_of(0).height();
      if (region_area >= 1.5 * box.width() * box.height() && placer.claim(box))
        svg_.text(at, cause, "label halo middle");
    }
  }

  void draw_key(const Scale& scale) {
    constexpr int kSteps = 40;
    const double left =
        area_.left + (svg_.is_narrow() ? 0 : std::min(text_width(scale.title) + 10, 260.0));
    const double length = std::min(300.0, area_.right - left - 10);
    const double top = svg_.is_narrow() ? 16 : 8;
    svg_.text({area_.left, svg_.is_narrow() ? 7.0 : 13.0}, fitted(scale.title, 250));
    for (int i = 0; i < kSteps; ++i)
      svg_.rectangle(
          {left + length * i / kSteps, top, left + length * (i + 1) / kSteps + 0.4, top + 10}, "",
          "", shade((i + 0.5) / kSteps));
    for (const double tick : scale.ticks(length / 50))
      svg_.text({left + length * scale.share(tick), top + 19}, scale.text(tick), "soft middle");
  }

  void draw_axes() {
    double reached = 0;
    for (std::size_t i = 0; i < xs_.size(); ++i) {
      const std::string name = fitted(map_.x_names[xs_[i]], std::max(70.0, box_of(0).width() - 10));
      const double x = middle_of(i).x;
      const double half = text_width(name) / 2;
      if (x - half < reached || x + half > svg_.width()) continue;
      svg_.text({x, area_.bottom + 12}, name, "soft middle");
      reached = x + std::max(half, 20.0) + 8;
    }
    const auto step = static_cast<std::size_t>(std::ceil(22 / box_of(0).height()));
    for (std::size_t i = 0; i < ys_.size(); i += step)
      svg_.text({area_.left - 5, middle_of(i * xs_.size()).y}, fitted(map_.y_names[ys_[i]], 110),
                "soft end");
    svg_.text({area_.middle().x, area_.bottom + 32}, fitted(map_.x_title, area_.width()), "middle");
    svg_.text({8, area_.middle().y}, fitted(map_.y_title, area_.height() + 2 * kTop - 8), "middle",
              -90);
  }

  const HeatMap& map_;
  Svg svg_;
  Box area_;
  std::vector<std::size_t> xs_;
  std::vector<std::size_t> ys_;
  std::vector<HeatCell> cells_;  ///< row by row, from the bottom
};

}  // namespace

std::string HeatMap::operator()(double width) const { return Painter(*this, width).paint(); }

}  // namespace warpline
