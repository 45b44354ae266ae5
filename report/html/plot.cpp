#include "report/html/plot.hpp"

#include <map>

#include <fmt/core.h>

namespace warpline {
namespace {

constexpr std::size_t kCrowd = 400;
constexpr std::size_t kMostDots = 4000;
constexpr double kTickHeight = 40;
constexpr double kWidthForALabel = 40;  // pixels of chart width for each label allowed

struct Standing {
  const Dot* dot;
  Spot spot;
  std::size_t others = 0;
};

/// Divides the chart into squares of that side, and keeps the first dot of each class in each.
std::vector<Standing> one_in_each(double side, const std::vector<Standing>& all) {
  std::map<std::tuple<int, int, std::string_view>, std::size_t> squares;
  std::vector<Standing> kept;
  for (const Standing& one : all) {
    const auto [square, is_new] =
        squares.try_emplace({static_cast<int>(one.spot.x / side),
                             static_cast<int>(one.spot.y / side), one.dot->classes},
                            kept.size());
    if (is_new)
      kept.push_back(one);
    else
      kept[square->second].others += 1 + one.others;
  }
  return kept;
}

/// The first `most` dots with a label, less those that repeat one within `nearby` pixels.
std::vector<const Standing*> worth_labelling(const std::vector<Standing>& all, double most,
                                             double nearby) {
  std::vector<const Standing*> chosen;
  for (const Standing& one : all) {
    const auto says_it_nearby = [&](const Standing* other) {
      return other->dot->label == one.dot->label &&
             std::hypot(other->spot.x - one.spot.x, other->spot.y - one.spot.y) < nearby;
    };
    if (real(std::ssize(chosen)) < most && !one.dot->label.empty() &&
        std::ranges::none_of(chosen, says_it_nearby))
      chosen.push_back(&one);
  }
  return chosen;
}

}  // namespace

Plot::Plot(double width, double height, Scale x, Scale y, std::span<const LegendEntry> legend,
           double gutter)
    : svg_(width), x_(std::move(x)), y_(std::move(y)) {
  const double top = svg_.legend(legend, svg_.is_narrow() ? 0 : kLeftMargin) + 4;
  double left = kLeftMargin;
  for (const double tick : y_.ticks(height / kTickHeight))
    left = std::max(left, text_width(y_.text(tick)) + 24);
  area_ = {left, top, width - 12 - gutter, top + height};
  labels_ = LabelPlacer(area_);
  draw_axes();
}

Spot Plot::spot(Datum datum) const {
  return {area_.left + x_.share(datum.x) * area_.width(),
          area_.bottom - y_.share(datum.y) * area_.height()};
}

void Plot::draw_axes() {
  const double tick_width = x_.quantity.dimension == Dimension::none ? 56 : 72;
  for (const double value : x_.ticks(area_.width() / tick_width)) {
    const double x = spot({value, y_.low}).x;
    svg_.line({x, area_.top}, {x, area_.bottom}, "grid");
    const std::string text = x_.text(value);
    svg_.text({std::min(x, svg_.width() - text_width(text) / 2 - 2), area_.bottom + 12}, text,
              "soft middle");
  }
  for (const double value : y_.ticks(area_.height() / kTickHeight)) {
    const double y = spot({x_.low, value}).y;
    svg_.line({area_.left, y}, {area_.right, y}, "grid");
    svg_.text({area_.left - 5, y}, y_.text(value), "soft end");
  }
  const auto [left, top, right, bottom] = area_;
  svg_.line(std::array{Spot{left, top}, Spot{left, bottom}, Spot{right, bottom}}, "faint");
  svg_.text({area_.middle().x, area_.bottom + 32}, fitted(x_.title, area_.width()), "middle");
  svg_.text({8, area_.middle().y}, fitted(y_.title, area_.height()), "middle", -90);
}

void Plot::line(std::span<const Datum> data, std::string_view classes) {
  std::vector<Spot> spots;
  for (const Datum& datum : data) {
    if (!x_.shows(datum.x) || !y_.shows(datum.y)) {
      svg_.line(spots, classes);
      spots.clear();
      continue;
    }
    const Spot next = spot(datum);
    if (!spots.empty() && std::hypot(next.x - spots.back().x, next.y - spots.back().y) < 1)
      continue;
    if (!spots.empty()) labels_.add_line(spots.back(), next);
    spots.push_back(next);
  }
  svg_.line(spots, classes);
}

void Plot::dots(std::span<const Dot> all, double nearby) {
  std::vector<Standing> shown;
  for (const Dot& dot : all) {
    if (x_.shows(dot.at.x) && y_.shows(dot.at.y)) shown.push_back({&dot, spot(dot.at)});
  }
  const bool crowded = shown.size() > kCrowd;
  for (int side = 2; crowded && (side == 2 || shown.size() > kMostDots); ++side)
    shown = one_in_each(side, shown);
  std::vector layers(shown.rbegin(), shown.rend());
  std::ranges::stable_sort(layers, std::greater(),
                           [](const Standing& one) { return one.dot->radius; });
  for (const auto& [dot, at, others] : layers) {
    std::string classes = dot->classes;
    if (crowded && classes.starts_with("dot")) classes.replace(0, 3, "speck");
    svg_.circle(at, crowded ? std::min(dot->radius, 2.5) : dot->radius, classes,
                !dot->tip     ? ""
                : others == 0 ? dot->tip()
                              : fmt::format("{}\nand {} more here", dot->tip(), others));
    if (!crowded) labels_.add_mark(at, dot->radius);
  }
  if (crowded) return;
  for (const Standing* one : worth_labelling(shown, svg_.width() / kWidthForALabel, nearby))
    label(one->spot, *one->dot);
}

void Plot::label(Spot mark, const Dot& dot) {
  const double radius = dot.radius;
  const std::string words = fitted(dot.label, std::min(260.0, 0.6 * area_.width()));
  constexpr double kSlack = 2;  // pixels, since the width is an estimate
  const std::optional<Box> box = labels_.place(mark, radius, text_width(words) + kSlack);
  if (!box) return;
  if (dot.tip) svg_.rectangle(*box, "hit", dot.tip());  // other dots may cover its own
  const Spot near = box->nearest(mark);
  if (const double length = std::hypot(near.x - mark.x, near.y - mark.y); length > radius + 6) {
    svg_.line(
        {std::lerp(mark.x, near.x, radius / length), std::lerp(mark.y, near.y, radius / length)},
        near, "faint");
  }
  // The text is often narrower than its box, so it is aligned to the side that faces the mark.
  const Spot middle = box->middle();
  if (box->left >= mark.x) return svg_.text({box->left, middle.y}, words, "label halo");
  if (box->right <= mark.x) return svg_.text({box->right, middle.y}, words, "label halo end");
  svg_.text(middle, words, "label halo middle");
}

}  // namespace warpline
