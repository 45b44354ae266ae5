#include "report/html/svg.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/error.hpp"

namespace warpline {
namespace {

double letter_width(unsigned char byte) {
  if (byte >= 0xF0U) return 17;  // emoji
  if (byte >= 0xE0U) return 12;  // the start of a wide script's character
  if ((byte & 0xC0U) == 0x80U) return 0;
  if (contains(std::string_view("ijlrtf .,:;'()/|!"), static_cast<char>(byte))) return 4.4;
  if (contains(std::string_view("mwMW%"), static_cast<char>(byte))) return 12;
  return byte >= 'A' && byte <= 'Z' ? 8.6 : 7.2;
}

std::string tip_attribute(std::string_view tip) {
  return tip.empty() ? "" : fmt::format(R"( data-tip="{}")", escaped(tip));
}

/// A name on the command line may be in any encoding.
std::string as_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c <= '~'; })) return std::string(text);
  try {
    std::string decoded = decode_text(text);
    for (const std::string_view not_in_xml : {"\uFFFE", "\uFFFF"}) {
      for (std::size_t at = 0; (at = decoded.find(not_in_xml, at)) != std::string::npos;)
        decoded.replace(at, not_in_xml.size(), "\uFFFD");
    }
    return decoded;
  } catch (const InputError&) {
    return "?";
  }
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : as_utf8(text)) {
    if (contains(std::string_view("<>&\"'\n"), c)) {
      out += fmt::format("&#{};", static_cast<int>(c));
    } else {
      out += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return out;
}

double text_width(std::string_view text) {
  double width = 0;
  for (const char c : text) width += letter_width(static_cast<unsigned char>(c));
  return width;
}

std::string fitted(std::string_view text, double width) {
  constexpr std::string_view kEllipsis = "…";
  if (text_width(text) <= width) return std::string(text);
  // Names often differ only at the end, so a third of the room is kept for that.
  const auto width_at = [&](std::size_t i) { return text_width(text.substr(i, 1)); };
  double used = text_width(kEllipsis);
  std::size_t tail = text.size();
  while (tail > 0 && used + width_at(tail - 1) <= width / 3) used += width_at(--tail);
  while (tail < text.size() && width_at(tail) == 0) ++tail;  // within a character
  std::size_t head = 0;
  while (head < tail && used + width_at(head) <= width) used += width_at(head++);
  // Do not cut inside a number, which would then read as a different number.
  const auto is_digit = [&](std::size_t i) {
    return i < text.size() && text[i] >= '0' && text[i] <= '9';
  };
  while (head > 1 && is_digit(head) && is_digit(head - 1)) --head;
  if (const std::size_t gap = text.find(' ', tail - 1); gap != std::string_view::npos)
    tail = gap + 1;
  return std::string(text.substr(0, head)).append(kEllipsis).append(text.substr(tail));
}

std::vector<std::string> wrapped(std::string_view text, double width) {
  std::vector<std::string> lines;
  for (const std::string_view word : split(text, ' ')) {
    if (lines.empty() || text_width(lines.back()) + text_width(word) + text_width(" ") > width)
      lines.push_back(fitted(word, width));
    else
      lines.back().append(" ").append(word);
  }
  return lines;
}

std::string color(std::size_t series) { return fmt::format("c{}", series % kColors); }

std::string limiter_color(std::string_view limiter) {
  constexpr auto kGroups = std::to_array<std::string_view>(
      {" tensor ", " dram ", " l2 l2_port ", " sfu ", " smem tmem ", " registers ",
       " nvlink network pcie launch dispatch ", " power ", " issue fma alu imul "});
  const std::string word = fmt::format(" {} ", limiter);
  const auto* group = std::ranges::find_if(
      kGroups, [&](auto names) { return names.find(word) != std::string_view::npos; });
  return color(static_cast<std::size_t>(group - kGroups.begin()));
}

void Svg::text(Spot at, std::string_view words, std::string_view classes, double degrees) {
  const std::string turn =
      degrees == 0
          ? ""
          : fmt::format(R"svg( transform="rotate({:.1f} {:.1f} {:.1f})")svg", degrees, at.x, at.y);
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}"{}>{}</text>)", at.x, at.y + 4,
                       classes, turn, escaped(words));
}

void Svg::line(std::span<const Spot> spots, std::string_view classes) {
  if (spots.size() < 2) return;
  body_ += fmt::format(R"(<path class="{}" d="M)", classes);
  for (const Spot& spot : spots) body_ += fmt::format(" {:.1f} {:.1f}", spot.x, spot.y);
  body_ += R"("/>)";
}

void Svg::arrow(Spot from, Spot to, std::string_view classes) {
  constexpr double kBarb = 6;      // pixels
  constexpr double kSpread = 0.5;  // radians
  const double angle = std::atan2(to.y - from.y, to.x - from.x);
  const auto barb = [&](double turn) {
    return Spot{to.x - kBarb * std::cos(angle + turn), to.y - kBarb * std::sin(angle + turn)};
  };
  line(std::array{from, to, barb(kSpread), to, barb(-kSpread)}, fmt::format("arrow {}", classes));
}

void Svg::circle(Spot at, double radius, std::string_view classes, std::string_view tip) {
  body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" class="{}"{}/>)", at.x, at.y,
                       radius, classes, tip_attribute(tip));
}

void Svg::rectangle(const Box& box, std::string_view classes, std::string_view tip,
                    std::string_view fill) {
  body_ +=
      fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" class="{}"{}{}/>)",
                  box.left, box.top, box.width(), box.height(), classes,
                  fill.empty() ? "" : fmt::format(R"( fill="{}")", fill), tip_attribute(tip));
}

double Svg::legend(std::span<const LegendEntry> entries, double left) {
  constexpr double kKey = 22;
  constexpr double kRow = 18;
  if (entries.empty()) return 4;
  Spot at{left, kRow / 2};
  for (const auto& [label, classes] : entries) {
    const std::string words = fitted(label, width_ - left - kKey);
    if (at.x > left && at.x + kKey + text_width(words) > width_) at = {left, at.y + kRow};
    if (classes.starts_with("dot") || classes.starts_with("ring")) {
      circle({at.x + 11, at.y}, 4.5, classes);
    } else if (classes.starts_with("bar")) {
      rectangle(Box::around({at.x + 11, at.y}, 6, 6), classes);
    } else {
      line(at, {at.x + 17, at.y}, classes);
    }
    text({at.x + kKey, at.y}, words);
    at.x += kKey + text_width(words) + 8;
  }
  return at.y + kRow;
}

std::string Svg::finish(double height) const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}">)"
      R"(<rect class="paper" width="{0:.0f}" height="{1:.0f}"/>{2}</svg>)",
      width_, height, body_);
}

}  // namespace warpline
