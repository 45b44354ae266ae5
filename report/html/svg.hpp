// Shapes and text in SVG. Their looks are the classes in assets/chart.css.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpline {

/// As text or an attribute's value, in HTML and XML alike.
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

  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return bottom - top; }
  [[nodiscard]] bool meets(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

inline constexpr double kLineHeight = 14;
/// A generous guess, since the reader's font is not known.
double text_width(std::string_view text);
/// With an ellipsis inside, if it is wider.
std::string fitted(std::string_view text, double width);
std::vector<std::string> wrapped(std::string_view text, double width);

/// The class of a series' colour. There are ten, which then repeat.
std::string color(std::size_t series);
/// A limiter has the same one on every page.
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

  /// `at` is on its middle line. It may be turned about that, clockwise in degrees.
  void text(Spot at, std::string_view words, std::string_view classes = "", double degrees = 0);
  void line(std::span<const Spot> spots, std::string_view classes);
  void line(Spot from, Spot to, std::string_view classes);
  /// A tip shows under the pointer.
  void circle(Spot at, double radius, std::string_view classes, std::string_view tip = "");
  void rectangle(const Box& box, std::string_view classes, std::string_view tip = "",
                 std::string_view fill = "");
  /// From the top, in as many lines as it takes. Returns their height.
  double legend(std::span<const LegendEntry> entries, double left);

  [[nodiscard]] std::string finish(double height) const;

 private:
  double width_;
  std::string body_;
};

}  // namespace warpline
