// The log-log roofline of one GPU.
#include <numbers>

#include "report/html/plot.hpp"
#include "report/html/sections.hpp"

namespace warpline {
namespace {

constexpr double kLeastRadius = 3.5;
constexpr double kLargestRadius = 14;
constexpr double kGutter = 122;  // for the level ceilings' names, where the chart is wide

/// FLOP for each byte of operands, and TFLOP/s.
Datum datum_of(const Analysed& one, double seconds) {
  return {one.flop() / one.roofline.bytes, one.flop() / seconds / kTera};
}

double highest(const Ceiling& ceiling) {
  return std::max(ceiling.datasheet, ceiling.sustained) / kTera;
}

std::string rates_of(const Ceiling& ceiling) {
  const auto rate = [](double value) { return tick_text(value / kTera); };
  if (ceiling.datasheet == 0 || ceiling.sustained == 0)
    return fmt::format("{} {}", ceiling.name, tick_text(highest(ceiling)));
  return fmt::format("{} {} / {}", ceiling.name, rate(ceiling.datasheet), rate(ceiling.sustained));
}

/// The highest of the ceilings, in TFLOP/s or TB/s.
double highest(const std::vector<Ceiling>& ceilings) {
  double top = 0;
  for (const Ceiling& ceiling : ceilings) top = std::max(top, highest(ceiling));
  return top;
}

/// A ceiling's two lines: each one's rate in TFLOP/s or TB/s, and its classes.
std::array<std::pair<double, const char*>, 2> lines_of(const Ceiling& ceiling, bool bold) {
  return {{{ceiling.datasheet / kTera, bold ? "thick soft" : "faint"},
           {ceiling.sustained / kTera, bold ? "dashed soft" : "dashed faint"}}};
}

/// A whole model's tiniest operations, such as the norm of one last token, would stretch the axes.
bool is_drawn(const Analysed& one, const Analysis& analysis, double all_seconds) {
  constexpr double kLeastShare = 1e-4;
  return one.flop() > 0 &&
         (analysis.phase.empty() || one.total_seconds() > kLeastShare * all_seconds);
}

class RooflineChart {
 public:
  RooflineChart(const Analysis& analysis, const Scale& x, const Scale& y, double width)
      : analysis_(analysis),
        plot_(width, width < 600 ? 400 : 500, x, y, legend(), width < 600 ? 0 : kGutter) {}

  std::string draw() {
    for (const Ceiling& ceiling : analysis_.memory) draw_slope(ceiling);
    for (const Ceiling& ceiling : analysis_.compute) draw_level(ceiling);
    const std::vector<Dot> all = dots();
    for (const Dot& dot : std::span(all).first(std::min<std::size_t>(all.size(), 60)))
      plot_.labels().add_mark(plot_.spot(dot.at), dot.radius);
    // The types in use come first, in case there is no room for all.
    for (const bool used : {true, false}) {
      for (const Ceiling& ceiling : analysis_.compute) {
        if (uses(ceiling) == used) name_level(ceiling);
      }
    }
    for (const Ceiling& ceiling : analysis_.memory) name_slope(ceiling);
    plot_.dots(all);
    return plot_.finish();
  }

 private:
  [[nodiscard]] std::vector<LegendEntry> legend() const {
    std::vector<LegendEntry> entries;
    const double all_seconds = analysis_.seconds();
    const auto any = [&](auto holds) {
      return std::ranges::any_of(analysis_.operations, [&](const Analysed& one) {
        return is_drawn(one, analysis_, all_seconds) && holds(one);
      });
    };
    for (const Limiter limiter : kEvery<Limiter>) {
      if (any([&](const Analysed& one) { return one.estimate.limiter() == limiter; }))
        entries.push_back({std::string(label(limiter)), "dot " + limiter_color(name(limiter))});
    }
    if (any([](const Analysed& one) { return one.measured_seconds > 0; }))
      entries.push_back({"measured", "ring"});
    entries.insert(entries.end(), {{"datasheet", "thick soft"}, {"sustained", "dashed soft"}});
    return entries;
  }

  [[nodiscard]] bool uses(const Ceiling& ceiling) const {
    return std::ranges::any_of(analysis_.operations, [&](const Analysed& one) {
      return one.roofline.flop > 0 && contains(ceiling.types, one.dtype);
    });
  }

  [[nodiscard]] std::pair<Spot, Spot> slope_ends(double rate) const {
    const double first = std::max(plot_.x().low, plot_.y().low / rate);
    const double last =
        std::max(first, std::min(plot_.x().high, highest(analysis_.compute) / rate));
    return {plot_.spot({first, first * rate}), plot_.spot({last, last * rate})};
  }

  void draw_slope(const Ceiling& ceiling) {
    const bool is_dram = &ceiling == &analysis_.memory.front();
    for (const auto& [rate, classes] : lines_of(ceiling, is_dram)) {
      if (rate == 0) continue;
      const auto [from, to] = slope_ends(rate);
      plot_.svg().line(from, to, classes);
    }
  }

  void draw_level(const Ceiling& ceiling) {
    for (const auto& [rate, classes] : lines_of(ceiling, uses(ceiling))) {
      const double ridge = std::max(plot_.x().low, rate / highest(analysis_.memory));
      plot_.line(std::array{Datum{ridge, rate}, Datum{plot_.x().high, rate}}, classes);
    }
  }

  /// Names a ceiling in the gutter, or on a narrow chart above its line, as far right as fits.
  void name_level(const Ceiling& ceiling) {
    const std::string words = rates_of(ceiling);
    const double level = plot_.spot({plot_.x().high, highest(ceiling)}).y;
    if (!plot_.svg().is_narrow()) {
      const auto is_close = [&](double other) { return std::abs(other - level) < kLineHeight; };
      if (std::ranges::any_of(named_levels_, is_close)) return;
      named_levels_.push_back(level);
      return plot_.svg().text({plot_.area().right + 5, level}, fitted(words, kGutter + 16),
                              uses(ceiling) ? "label" : "label soft");
    }
    if (!uses(ceiling) && highest(ceiling) < highest(analysis_.compute)) return;
    const double y = level - 8;
    for (int inset = 2; inset < plot_.area().width(); inset += 12) {
      const double right = plot_.area().right - inset;
      if (!plot_.labels().claim({right - text_width(words), y - 7, right, y + 7})) continue;
      return plot_.svg().text({right, y}, words,
                              uses(ceiling) ? "label halo end" : "label halo end soft");
    }
  }

  /// Names a ceiling along its line, at the first place with room.
  void name_slope(const Ceiling& ceiling) {
    const std::string words = rates_of(ceiling) + " TB/s";
    const auto [from, to] = slope_ends(highest(ceiling));
    const double angle = std::atan2(to.y - from.y, to.x - from.x);
    const auto along = [&, start = from](double distance) {
      return Spot{start.x + distance * std::cos(angle) + 9 * std::sin(angle),
                  start.y + distance * std::sin(angle) - 9 * std::cos(angle)};
    };
    for (int start = 20; start + text_width(words) < std::hypot(to.x - from.x, to.y - from.y) + 20;
         start += 12) {
      std::vector<Box> boxes;
      for (int part = 4; part < text_width(words); part += 8)
        boxes.push_back(Box::around(along(start + part), 5, 5));
      if (!std::ranges::all_of(boxes, [&](const Box& box) { return plot_.labels().is_free(box); }))
        continue;
      for (const Box& box : boxes) plot_.labels().avoid(box);
      return plot_.svg().text(along(start), words, "halo soft", angle * 180 / std::numbers::pi);
    }
  }

  /// A dot's area follows its time.
  std::vector<Dot> dots() {
    constexpr std::size_t kMostJoined = 200;
    const double all_seconds = analysis_.seconds();
    const double longest = analysis_.operations.front().total_seconds();
    const std::size_t count = analysis_.operations.size();
    const double roomy = plot_.svg().is_narrow() ? 10 : kLargestRadius;
    const double largest = count == 1 || count > 60 ? 7 : roomy;
    std::vector<Dot> all;
    for (const Analysed& one : analysis_.operations) {
      if (!is_drawn(one, analysis_, all_seconds)) continue;
      const auto tip = [&one, all_seconds] { return tip_of(one, all_seconds); };
      const std::string hue = limiter_color(name(one.estimate.limiter()));
      const Datum predicted = datum_of(one, one.estimate.seconds);
      all.push_back({predicted,
                     std::max(kLeastRadius, largest * std::sqrt(one.total_seconds() / longest)),
                     "dot " + hue, one.name, tip});
      if (one.measured_seconds == 0) continue;
      const Datum measured = datum_of(one, one.measured_seconds);
      if (count <= kMostJoined) plot_.line(std::array{predicted, measured}, hue);
      all.insert(all.end() - 1, {measured, kLeastRadius, "ring", "", tip});
    }
    return all;
  }

  const Analysis& analysis_;
  Plot plot_;
  std::vector<double> named_levels_;  ///< their heights in the gutter
};

/// The chart's data: a row for each ceiling, and one for each operation.
Rows sheet_of(const Analysis& analysis) {
  Rows sheet({"name", "flop_per_byte", "tflops", "measured_tflops", "total_us", "sustained_tflops",
              "tb_per_s", "sustained_tb_per_s"});
  const auto add = [&](Cells cells) {
    cells.resize(sheet.columns().size());
    sheet.add(cells);
  };
  const auto rate = [](double value) { return value > 0 ? Cell(figure(value / kTera)) : Cell(); };
  for (const Ceiling& roof : analysis.compute)
    add({roof.name + " ceiling", {}, rate(roof.datasheet), {}, {}, rate(roof.sustained)});
  for (const Ceiling& roof : analysis.memory)
    add({roof.name + " ceiling", {}, {}, {}, {}, {}, rate(roof.datasheet), rate(roof.sustained)});
  for (const Analysed& one : analysis.operations) {
    if (one.flop() == 0) continue;
    add({one.name, figure(one.flop() / one.roofline.bytes), rate(one.flop() / one.estimate.seconds),
         rate(one.measured_seconds > 0 ? one.flop() / one.measured_seconds : 0),
         microseconds(one.total_seconds())});
  }
  return sheet;
}

/// Axes with room for every ridge and every dot of the analyses of that phase.
std::pair<Scale, Scale> axes_for(std::span<const Analysis> analyses, std::string_view phase) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Analysis& analysis : analyses) {
    if (analysis.phase != phase) continue;
    const double lowest = highest(analysis.compute.front());
    const double top = highest(analysis.compute);
    xs.push_back(lowest / highest(analysis.memory) / 2);
    xs.push_back(6 * top / highest(analysis.memory.front()));
    ys.insert(ys.end(), {lowest / 8, 1.3 * top});
    for (const double all_seconds = analysis.seconds(); const Analysed& one : analysis.operations) {
      if (!is_drawn(one, analysis, all_seconds)) continue;
      xs.push_back(datum_of(one, 1).x);
      ys.insert(ys.end(),
                {datum_of(one, one.estimate.seconds).y, datum_of(one, one.measured_seconds).y});
    }
  }
  return {Scale::logarithm("FLOP for each byte of operands", xs), Scale::logarithm("TFLOP/s", ys)};
}

}  // namespace

std::string tip_of(const Analysed& one, double all_seconds) {
  constexpr double kWorthNaming = 0.2;
  std::string text = one.name == one.problem ? one.name : one.name + '\n' + one.problem;
  text += fmt::format("\n{} by {}", shown_time(one.estimate.seconds), one.impl);
  if (one.calls != 1) text += fmt::format(", {} times", shown(one.calls));
  text += fmt::format(": {:.1f}% of the time", kPercent * one.total_seconds() / all_seconds);
  if (one.measured_seconds > 0) text += "\nMeasured: " + shown_time(one.measured_seconds);
  text += fmt::format("\nLimited by {}", label(one.estimate.limiter()));
  for (const Resource resource : kEvery<Resource>) {
    if (one.estimate.utilisation(resource) >= kWorthNaming)
      text += fmt::format("; {} {:.0f}%", info(resource).name,
                          kPercent * one.estimate.utilisation(resource));
  }
  if (one.flop() == 0) return text;
  text += fmt::format("\n{} TFLOP/s; FLOP for a byte of operands {}",
                      shown(one.flop() / one.estimate.seconds / kTera),
                      tick_text(one.flop() / one.roofline.bytes));
  for (const Resource level : {Resource::dram, Resource::l2, Resource::smem}) {
    if (one.estimate.work[level] > 0)
      text += fmt::format(", of {} {}", info(level).label,
                          tick_text(one.flop() / one.estimate.work[level]));
  }
  return text;
}

void add_rooflines(Page& page, std::span<const Analysis> analyses) {
  // The charts of several GPUs share their axes, so that they can be compared.
  std::map<std::string_view, std::pair<Scale, Scale>> axes_by_phase;
  for (const Analysis& analysis : analyses) {
    const auto left_out = std::ranges::count_if(analysis.operations,
                                                [&, all = analysis.seconds()](const Analysed& one) {
                                                  return !is_drawn(one, analysis, all);
                                                });
    if (left_out == std::ssize(analysis.operations)) continue;
    if (!axes_by_phase.contains(analysis.phase))
      axes_by_phase.emplace(analysis.phase, axes_for(analyses, analysis.phase));
    const auto& axes = axes_by_phase.at(analysis.phase);
    std::string note =
        "A dot's area is its time, and its colour is what limits it. Ceilings read datasheet / "
        "sustained.";
    if (left_out > 0)
      note += " Not drawn: " + counted(left_out, "operation") + " with no arithmetic" +
              (analysis.phase.empty() ? "." : ", or under 0.01% of the time.");
    page.add_chart("Roofline: " + analysis.label, note, shared(sheet_of(analysis)),
                   [&](double width) {
                     return RooflineChart(analysis, axes.first, axes.second, width).draw();
                   });
  }
}

}  // namespace warpline
