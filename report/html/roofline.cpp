// The log-log roofline of one GPU.
#include <numbers>

#include "report/html/plot.hpp"
#include "report/html/roofline_parts.hpp"
#include "report/html/sections.hpp"

namespace warpline {
namespace {

constexpr double kLeastRadius = 3;
constexpr double kLargestRadius = 18;
constexpr double kGutter = 122;  // for the compute ceilings' names, on a wide chart
constexpr std::size_t kMostLabels = 8;
constexpr std::size_t kFewDots = 60;

std::string rates_of(const Ceiling& ceiling) {
  const auto rate = [](double value) { return tick_text(value / kTera); };
  if (ceiling.datasheet == 0 || ceiling.sustained == 0)
    return fmt::format("{} {}", ceiling.name, tick_text(highest(ceiling)));
  return fmt::format("{} {} / {}", ceiling.name, rate(ceiling.datasheet), rate(ceiling.sustained));
}

class RooflineChart {
 public:
  RooflineChart(const Analysis& analysis, const Scale& x, const Scale& y, double width)
      : analysis_(analysis),
        plotted_(analysis),
        levels_(split_by(analysis.compute, &Plotted::binds_level)),
        slopes_(split_by(analysis.memory, &Plotted::binds_slope)),
        plot_(width, width < 600 ? 360 : 440, x, y, legend(), width < 600 ? 0 : kGutter) {}

  std::string draw() {
    draw_binding_ceilings();
    const std::vector<Dot> all = dots();
    for (const Dot& dot : std::span(all).first(std::min(all.size(), kFewDots)))
      plot_.labels().add_mark(plot_.spot(dot.at), dot.radius);
    for (const Ceiling& ceiling : levels_.binding) name_level(ceiling, "label");
    for (const Ceiling& ceiling : slopes_.binding) name_slope(ceiling, levels_.binding, "halo");
    plot_.dots(all);
    if (plotted_.drawn().size() <= kFewDots) draw_arrows();
    plot_.svg().on_request([&] { draw_other_ceilings(); });
    return plot_.finish();
  }

 private:
  struct Ceilings {
    std::vector<Ceiling> binding;
    std::vector<Ceiling> others;
  };

  [[nodiscard]] Ceilings split_by(const std::vector<Ceiling>& all,
                                  bool (Plotted::*binds)(const Ceiling&) const) const {
    Ceilings parts;
    for (const Ceiling& one : all)
      ((plotted_.*binds)(one) ? parts.binding : parts.others).push_back(one);
    if (parts.binding.empty()) std::swap(parts.binding, parts.others);  // the type has no ceiling
    return parts;
  }

  [[nodiscard]] std::vector<LegendEntry> legend() const {
    std::vector<LegendEntry> entries;
    const auto any = [&](auto holds) { return std::ranges::any_of(plotted_.drawn(), holds); };
    for (const Limiter limiter : kEvery<Limiter>) {
      if (any([&](const Analysed* one) { return one->estimate.limiter() == limiter; }))
        entries.push_back({std::string(label(limiter)), "dot " + limiter_color(name(limiter))});
    }
    if (any([](const Analysed* one) { return one->measured_seconds > 0; }))
      entries.push_back({"measured", "ring"});
    entries.insert(entries.end(), {{"datasheet", "thick soft"}, {"sustained", "dashed soft"}});
    if (roof_moved()) entries.push_back({"roof before", "former faint"});
    return entries;
  }

  /// DRAM's bandwidth in TB/s, and the type's compute ceiling in TFLOP/s.
  [[nodiscard]] static std::pair<double, double> roof_of(const Analysis& analysis, DataType type) {
    const auto own = std::ranges::find_if(
        analysis.compute, [&](const Ceiling& ceiling) { return contains(ceiling.types, type); });
    return {highest(analysis.memory.front()),
            own == analysis.compute.end() ? highest(analysis.compute) : highest(*own)};
  }

  /// The first operation's roof before a what-if; nothing if the what-if did not move it.
  [[nodiscard]] std::optional<std::pair<double, double>> roof_moved() const {
    const Analysed& first = *plotted_.drawn().front();
    const Analysed* before = plotted_.before(first);
    if (before == nullptr) return std::nullopt;
    const auto roof = roof_of(*analysis_.before, before->dtype);
    return roof == roof_of(analysis_, first.dtype) ? std::nullopt : std::optional(roof);
  }

  /// The ends of a bandwidth slope: where it enters the chart, and where it meets the ceiling
  /// `top`.
  [[nodiscard]] std::pair<Spot, Spot> slope_ends(double rate, double top) const {
    const double first = std::max(plot_.x().low, plot_.y().low / rate);
    const double last =
        std::max(first, std::min({plot_.x().high, top / rate, plot_.y().high / rate}));
    return {plot_.spot({first, first * rate}), plot_.spot({last, last * rate})};
  }

  void draw_line(Spot from, Spot to, std::string_view classes) {
    plot_.svg().line(from, to, classes);
    plot_.labels().add_line(from, to);
  }

  void draw_slope(double rate, double top, std::string_view classes) {
    if (rate == 0) return;
    const auto [from, to] = slope_ends(rate, top);
    draw_line(from, to, classes);
  }

  /// Draws a compute ceiling rightwards from its ridge point, where it meets the bandwidth `slope`.
  void draw_level(double rate, double slope, std::string_view classes) {
    if (!plot_.y().shows(rate)) return;
    const double ridge = std::clamp(rate / slope, plot_.x().low, plot_.x().high);
    draw_line(plot_.spot({ridge, rate}), plot_.spot({plot_.x().high, rate}), classes);
  }

  void draw_binding_ceilings() {
    if (const auto roof = roof_moved()) {
      draw_slope(roof->first, roof->second, "former faint");
      draw_level(roof->second, roof->first, "former faint");
    }
    for (const Ceiling& ceiling : slopes_.binding) {
      draw_slope(highest(ceiling), highest(levels_.binding),
                 ceiling.datasheet > 0 ? "thick soft" : "dashed soft");
    }
    for (const Ceiling& ceiling : levels_.binding) {
      draw_level(ceiling.datasheet / kTera, highest(slopes_.binding), "thick soft");
      draw_level(ceiling.sustained / kTera, highest(slopes_.binding), "dashed soft");
    }
  }

  void draw_other_ceilings() {
    for (const Ceiling& ceiling : analysis_.memory) {
      draw_slope(ceiling.datasheet / kTera, highest(analysis_.compute), "faint");
      draw_slope(ceiling.sustained / kTera, highest(analysis_.compute), "dashed faint");
    }
    for (const Ceiling& ceiling : levels_.others) {
      draw_level(ceiling.datasheet / kTera, highest(analysis_.memory), "faint");
      draw_level(ceiling.sustained / kTera, highest(analysis_.memory), "dashed faint");
      name_level(ceiling, "label soft");
    }
    for (const Ceiling& ceiling : slopes_.others)
      name_slope(ceiling, analysis_.compute, "halo soft");
  }

  /// Names a ceiling in the gutter, or on a narrow chart above its line, as far right as fits.
  void name_level(const Ceiling& ceiling, const std::string& classes) {
    if (!plot_.y().shows(highest(ceiling))) return;
    const std::string words = rates_of(ceiling);
    const double level = plot_.spot({plot_.x().high, highest(ceiling)}).y;
    if (!plot_.is_narrow()) {
      const auto is_close = [&](double other) { return std::abs(other - level) < kLineHeight; };
      if (std::ranges::any_of(named_levels_, is_close)) return;
      named_levels_.push_back(level);
      return plot_.svg().text({plot_.area().right + 5, level}, fitted(words, kGutter + 16),
                              classes);
    }
    const double y = level - 10;
    for (int inset = 2; inset < plot_.area().width() / 2; inset += 12) {
      const double right = plot_.area().right - inset;
      if (!plot_.labels().claim({right - text_width(words), y - 7, right, y + 7})) continue;
      return plot_.svg().text({right, y}, words, classes + " halo end");
    }
  }

  /// Names a ceiling along its line, at the first place with room.
  void name_slope(const Ceiling& ceiling, const std::vector<Ceiling>& levels,
                  std::string_view classes) {
    constexpr double kClearance = 11;
    const std::string words = rates_of(ceiling) + " TB/s";
    const auto [from, to] = slope_ends(highest(ceiling), highest(levels));
    const double angle = std::atan2(to.y - from.y, to.x - from.x);
    const auto along = [&, start = from](double distance) {
      return Spot{start.x + distance * std::cos(angle) + kClearance * std::sin(angle),
                  start.y + distance * std::sin(angle) - kClearance * std::cos(angle)};
    };
    for (int start = 20; start + text_width(words) < std::hypot(to.x - from.x, to.y - from.y) + 20;
         start += 12) {
      std::vector<Box> boxes;
      for (int part = 4; part < text_width(words); part += 8)
        boxes.push_back(Box::around(along(start + part), 5, 5));
      if (!std::ranges::all_of(boxes, [&](const Box& box) { return plot_.labels().is_free(box); }))
        continue;
      for (const Box& box : boxes) plot_.labels().avoid(box);
      return plot_.svg().text(along(start), words, classes, angle * 180 / std::numbers::pi);
    }
  }

  /// A dot's area follows its time. A what-if's dots are smaller, to leave room for the arrows.
  [[nodiscard]] double radius_of(const Analysed& one) const {
    const std::size_t count = plotted_.drawn().size();
    const bool is_tight = plot_.is_narrow() || analysis_.before;
    const double largest = count == 1 || count > kFewDots ? 7 : is_tight ? 11 : kLargestRadius;
    return std::max(kLeastRadius, largest * std::sqrt(plotted_.weight(one)));
  }

  [[nodiscard]] std::string label_of(const Analysed& one, double all_seconds) const {
    const bool is_alone = analysis_.operations.size() == 1;  // and so named by the page's title
    const std::string words = fitted(one.name, plot_.is_narrow() ? 120 : 205);
    if (const Analysed* before = plotted_.before(one)) {
      const double speedup = before->estimate.seconds / one.estimate.seconds;
      return is_alone ? fmt::format("{:.2f}x as fast", speedup)
                      : fmt::format("{} {:.2f}x", words, speedup);
    }
    if (is_alone) return shown(datum_of(one, one.estimate.seconds).y) + " TFLOP/s";
    const double share = kPercent * one.total_seconds() / all_seconds;
    return share < 1 ? words : fmt::format("{} {:.0f}%", words, share);
  }

  std::vector<Dot> dots() {
    constexpr std::size_t kMostJoined = 200;
    const double all_seconds = analysis_.seconds();
    const std::size_t count = plotted_.drawn().size();
    std::vector<Dot> all;
    for (std::size_t rank = 0; const Analysed* one : plotted_.drawn()) {
      const auto tip = [one, before = plotted_.before(*one), all_seconds] {
        return tip_of(*one, all_seconds) + (before == nullptr
                                                ? ""
                                                : fmt::format("\nBefore: {}, limited by {}",
                                                              shown_time(before->estimate.seconds),
                                                              label(before->estimate.limiter())));
      };
      const bool is_labelled = count <= kMostLabels ||
                               (rank++ < kMostLabels && plotted_.weight(*one) >= Plotted::kNotable);
      const std::string hue = limiter_color(name(one->estimate.limiter()));
      const Datum predicted = datum_of(*one, one->estimate.seconds);
      all.push_back({predicted, radius_of(*one), "dot " + hue,
                     is_labelled ? label_of(*one, all_seconds) : "", tip});
      if (one->measured_seconds == 0) continue;
      const Datum measured = datum_of(*one, one->measured_seconds);
      if (count <= kMostJoined) plot_.line(std::array{predicted, measured}, hue);
      all.insert(all.end() - 1, {measured, kLeastRadius, "ring", "", tip});
    }
    return all;
  }

  /// From where each operation was to where it is, if that is far enough to see.
  void draw_arrows() {
    for (const Analysed* one : plotted_.drawn()) {
      const Analysed* before = plotted_.before(*one);
      if (before == nullptr || before->flop() == 0) continue;
      const Spot from = plot_.spot(datum_of(*before, before->estimate.seconds));
      const Spot to = plot_.spot(datum_of(*one, one->estimate.seconds));
      const double length = std::hypot(to.x - from.x, to.y - from.y);
      if (length < 3) continue;
      // It stops at the dot's edge, unless that leaves too little of it.
      const double share = std::clamp(10 / length, 1 - radius_of(*one) / length, 1.0);
      plot_.svg().arrow(from, {std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, "");
      plot_.labels().add_line(from, to);
    }
  }

  const Analysis& analysis_;
  Plotted plotted_;
  Ceilings levels_;
  Ceilings slopes_;
  Plot plot_;
  std::vector<double> named_levels_;  ///< their heights in the gutter
};

/// The chart's data: a row for each ceiling, and one for each operation.
Rows sheet_of(const Analysis& analysis) {
  Rows sheet({"name", "flop_per_byte", "tflops", "measured_tflops", "total_us", "sustained_tflops",
              "tb_per_s", "sustained_tb_per_s", "before_flop_per_byte", "before_tflops"});
  const auto add = [&](Cells cells) {
    cells.resize(sheet.columns().size());
    sheet.add(cells);
  };
  const auto rate = [](double value) { return value > 0 ? Cell(figure(value / kTera)) : Cell(); };
  for (const Ceiling& roof : analysis.compute)
    add({roof.name + " ceiling", {}, rate(roof.datasheet), {}, {}, rate(roof.sustained)});
  for (const Ceiling& roof : analysis.memory)
    add({roof.name + " ceiling", {}, {}, {}, {}, {}, rate(roof.datasheet), rate(roof.sustained)});
  const Plotted plotted(analysis);
  for (const Analysed& one : analysis.operations) {
    if (one.flop() == 0) continue;
    const Analysed* before = plotted.before(one);
    const Datum was = before != nullptr ? datum_of(*before, before->estimate.seconds) : Datum();
    add({one.name,
         figure(one.flop() / one.roofline.bytes),
         rate(one.flop() / one.estimate.seconds),
         rate(one.measured_seconds > 0 ? one.flop() / one.measured_seconds : 0),
         microseconds(one.total_seconds()),
         {},
         {},
         {},
         was.x > 0 ? Cell(figure(was.x)) : Cell(),
         rate(was.y * kTera)});
  }
  return sheet;
}

/// The points that the axes must cover for one analysis. A what-if leaves out the ceilings that do
/// not bind, so that its arrows are long enough to see.
std::vector<Datum> corners_of(const Analysis& analysis) {
  const Plotted plotted(analysis);
  const double dram = highest(analysis.memory.front());
  std::vector<Datum> corners;
  for (const Ceiling& ceiling : analysis.compute) {
    if (analysis.before && !plotted.binds_level(ceiling)) continue;
    const double rate = highest(ceiling);
    corners.insert(corners.end(), {{0.5 * rate / dram, 0.5 * rate}, {3 * rate / dram, 1.2 * rate}});
  }
  for (const Analysed* after : plotted.drawn()) {
    for (const Analysed* one : {after, plotted.before(*after)}) {
      if (one == nullptr) continue;
      const Datum at = datum_of(*one, one->estimate.seconds);
      corners.insert(corners.end(), {at, {2 * at.x, 0.8 * at.y}});  // with room for a label
      if (one->measured_seconds > 0) corners.push_back(datum_of(*one, one->measured_seconds));
    }
  }
  return corners;
}

/// The axes that the analyses of one phase share.
std::pair<Scale, Scale> axes_for(std::span<const Analysis> analyses, std::string_view phase) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Analysis& analysis : analyses) {
    if (analysis.phase != phase) continue;
    for (const auto [x, y] : corners_of(analysis)) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  return {Scale::logarithm("arithmetic intensity (FLOP/byte)", xs),
          Scale::logarithm("TFLOP/s", ys)};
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
  text += fmt::format("\n{} TFLOP/s; FLOP/byte of operands {}",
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
    const Count drawn = std::ssize(Plotted(analysis).drawn());
    if (drawn == 0) continue;
    if (!axes_by_phase.contains(analysis.phase))
      axes_by_phase.emplace(analysis.phase, axes_for(analyses, analysis.phase));
    const auto& axes = axes_by_phase.at(analysis.phase);
    std::string note =
        drawn > 1 ? "A dot's area is its share of the time, and its colour is what limits it."
                  : "The dot's colour is what limits it.";
    if (analysis.before && as_size(drawn) <= kFewDots)
      note += " An arrow runs from before the change to after it.";
    note += " A ceiling has two rates: the datasheet's, and the sustained one.";
    if (const Count left_out = std::ssize(analysis.operations) - drawn; left_out > 0)
      note +=
          fmt::format(" Not drawn: {} with no arithmetic or {}.", counted(left_out, "operation"),
                      analysis.before ? "little time and little change" : "next to no time");
    page.add_chart("Roofline: " + analysis.label, note, shared(sheet_of(analysis)),
                   [&](double width) {
                     return RooflineChart(analysis, axes.first, axes.second, width).draw();
                   });
    page.sections.back().extras = "the ceilings that do not bind";
    page.sections.back().leads = analysis.before != nullptr;
  }
}

}  // namespace warpline
