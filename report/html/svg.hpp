// Shapes and text in SVG. Their looks are the classes in assets/chart.css.
#pragma once

#include <array>

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace warpline {

/// Makes the text safe as an element's content or an attribute's value, in HTML and XML.
std::string escaped(std::string_view text);

/// In pixels, from the top left.
struct Spot {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  static Box around(Spot at, double half_width, double half_height) {
    return {at.x - half_width, at.y - half_height, at.x + half_width, at.y + half_height};
  }
  [[nodiscard]] Spot middle() const { return {(left + right) / 2, (top + bottom) / 2}; }
  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return bottom - top; }
  /// Its point that is nearest to the spot.
  [[nodiscard]] Spot nearest(Spot spot) const {
    return {std::clamp(spot.x, left, right), std::clamp(spot.y, top, bottom)};
  }
  [[nodiscard]] bool meets(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

inline constexpr double kLineHeight = 14;
/// In pixels. It is a generous estimate, since the reader's font is not known.
double text_width(std::string_view text);
/// Shortens text that is wider than `width`, with an ellipsis in its middle.
std::string fitted(std::string_view text, double width);
std::vector<std::string> wrapped(std::string_view text, double width);

inline constexpr std::size_t kColors = 10;
/// The class of a series' colour. After kColors, they repeat.
std::string color(std::size_t series);
/// A limiter has the same colour on every page.
std::string limiter_color(std::string_view limiter);

struct LegendEntry {
  std::string label;
  std::string classes;  ///< "dot", "ring", "bar", "thick" or "dashed", and a colour
};

class Svg {
 public:
  explicit Svg(double width) : width_(width) {}

  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] bool is_narrow() const { return width_ < 600; }

  /// `at` is halfway up the text, which is turned clockwise about that point by `degrees`.
  void text(Spot at, std::string_view words, std::string_view classes = "", double degrees = 0);
  void line(std::span<const Spot> spots, std::string_view classes);
  void line(Spot from, Spot to, std::string_view classes) { line(std::array{from, to}, classes); }
  void arrow(Spot from, Spot to, std::string_view classes);
  /// What `draw` adds is hidden until the reader asks for it.
  template <class Draw>
  void on_request(const Draw& draw) {
    body_ += R"(<g class="extra" display="none">)";
    draw();
    body_ += "</g>";
  }
  /// `tip` is the tooltip.
  void circle(Spot at, double radius, std::string_view classes, std::string_view tip = "");
  void rectangle(const Box& box, std::string_view classes, std::string_view tip = "",
                 std::string_view fill = "");
  /// Draws the legend at the top, in as many lines as it takes, and returns its height.
  double legend(std::span<const LegendEntry> entries, double left);

  [[nodiscard]] std::string finish(double height) const;

 private:
  double width_;
  std::string body_;
};

}  // namespace warpline
