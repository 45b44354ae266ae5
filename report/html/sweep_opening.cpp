// How a sweep's page opens: its answer, its key figures, and a table of the alternatives.

#include <numeric>

#include "report/html/sweep_points.hpp"

namespace warpline {
namespace {

std::string cause_words(std::string_view cause) {
  const std::optional<Limiter> limiter = limiter_named(cause);
  return limiter ? in_words(*limiter) : std::string(cause);
}

/// The answer for a sweep of one numeric axis: how the metric moves, and where its cause last
/// changes.
std::string trend_along(const SweepPoints& sweep) {
  Points line = sweep.run_along(0, 0);
  std::erase_if(line, [&](std::size_t point) { return std::isnan(sweep.values[point]); });
  const std::size_t first = line.front();
  const std::size_t last = line.back();
  const std::string from = sweep.measured.text(sweep.values[first]);
  const std::string to = sweep.measured.text(sweep.values[last]);
  std::string text = fmt::format(
      "As {} goes from {} to {}, {} {}", sweep.name_of(0), sweep.text(0, first),
      sweep.text(0, last), sweep.measured.name,
      from == to
          ? fmt::format("starts and ends at {}", to)
          : fmt::format("{} from {} to {}",
                        sweep.values[last] > sweep.values[first] ? "rises" : "falls", from, to));
  const std::string_view cause = sweep.causes[last];
  if (cause.empty()) return text + '.';
  const auto other = std::find_if(line.rbegin(), line.rend(),
                                  [&](std::size_t point) { return sweep.causes[point] != cause; });
  return fmt::format(
      "{}, and the {} is {} {}.", text, sweep.cause, cause_words(cause),
      other == line.rend() ? "throughout" : fmt::format("from {} on", sweep.where(*other.base())));
}

/// The axis whose values are alternatives, such as GPUs or two values of a hardware key, if the
/// sweep has one beside others.
std::optional<std::size_t> axis_of_alternatives(const SweepPoints& sweep) {
  constexpr Count kMostSettings = 4;
  if (sweep.axes.size() < 2) return std::nullopt;
  for (std::size_t axis = 0; axis < sweep.axes.size(); ++axis) {
    if (std::isnan(sweep.number(axis, 0)) ||
        (is_setting(sweep.axes[axis].column) && sweep.axes[axis].size <= kMostSettings))
      return axis;
  }
  return std::nullopt;
}

/// One value on the axis of alternatives, compared with the first value at points that are
/// otherwise equal. Times give a speed-up, and other metrics a ratio.
struct Contender {
  std::string name;
  Count points = 0;
  double least = HUGE_VAL;
  double most = 0;
  double log_sum = 0;

  [[nodiscard]] double mean() const { return std::exp(log_sum / real(points)); }
  /// "1.20x", or "1.20x to 1.50x".
  [[nodiscard]] std::string range() const {
    const std::string low = fmt::format("{:.2f}x", least);
    const std::string high = fmt::format("{:.2f}x", most);
    return low == high ? low : fmt::format("{} to {}", low, high);
  }
};

bool measures_time(const SweepPoints& sweep) {
  return sweep.measured.dimension == Dimension::duration;
}

/// Leaves out a value that has no point in common with the first value.
std::vector<Contender> contenders_along(const SweepPoints& sweep, std::size_t axis) {
  const std::size_t stride = as_size(sweep.axes[axis].stride);
  std::vector<Contender> all(as_size(sweep.axes[axis].size));
  std::vector<std::size_t> other_axes(sweep.axes.size());
  std::iota(other_axes.begin(), other_axes.end(), 0);
  std::erase(other_axes, axis);
  for (std::size_t point = 0; point < sweep.values.size(); ++point) {
    const std::size_t place = point / stride % all.size();
    const double own = sweep.values[point];
    const double first = sweep.values[point - place * stride];
    const double quotient = measures_time(sweep) ? first / own : own / first;
    if (!std::isfinite(quotient) || quotient <= 0) continue;
    Contender& one = all[place];
    if (one.points++ == 0) one.name = sweep.where(point, other_axes);
    one.least = std::min(one.least, quotient);
    one.most = std::max(one.most, quotient);
    one.log_sum += std::log(quotient);
  }
  std::erase_if(all, [](const Contender& one) { return one.points == 0; });
  return all;
}

/// If the sweep has alternatives, the page's answer and first figures compare them. With many, only
/// the highest and the lowest are named.
void compare_alternatives(Page& page, const SweepPoints& sweep) {
  const std::optional<std::size_t> axis = axis_of_alternatives(sweep);
  const std::vector<Contender> all =
      axis ? contenders_along(sweep, *axis) : std::vector<Contender>();
  if (all.size() < 2) return;
  const bool is_time = measures_time(sweep);
  const std::string& base = all.front().name;
  std::vector<Contender> named(all.begin() + 1, all.end());
  std::ranges::stable_sort(named, std::greater(), &Contender::mean);
  if (named.size() > 2) named.erase(named.begin() + 1, named.end() - 1);
  std::ranges::reverse(named);

  const std::string measure = is_time ? "as fast" : "the " + sweep.measured.name;
  Sentences clauses;
  std::vector<KeyFigure> figures;
  for (const Contender& one : named) {
    std::string_view brief = one.name;  // without the key that the base has already named
    if (const std::string key = sweep.name_of(*axis) + ' '; brief.starts_with(key))
      brief.remove_prefix(key.size());
    clauses.push_back(
        fmt::format("{} {} {} {}", brief, is_time ? "is" : "has", one.range(), measure));
    figures.push_back({one.name, fmt::format("{:.2f}x", one.mean()), measure + ", on average"});
  }
  page.answer = fmt::format("Compared with {}, {}.", base, join(clauses, ", and "));
  page.figures.insert(page.figures.begin(), figures.begin(), figures.end());

  const std::string kind = is_time ? "speedup" : "ratio";
  Rows rows({"with", "points", "mean_" + kind, "lowest_" + kind, "highest_" + kind});
  for (const Contender& one : all)
    rows.add({one.name, one.points, ratio(one.mean()), ratio(one.least), ratio(one.most)});
  page.add_table(
      fmt::format("{} compared with {}", is_time ? "Speed" : capitalised(sweep.measured.name),
                  base),
      fmt::format(
          "Each point is set against the one that differs only in {}. The mean is geometric.",
          sweep.name_of(*axis)),
      shared(std::move(rows)));
  page.sections.back().leads = true;
}

}  // namespace

void add_sweep_opening(Page& page, const SweepPoints& sweep) {
  Points ran;
  std::map<std::string_view, Count> causes;
  for (std::size_t point = 0; point < sweep.values.size(); ++point) {
    if (std::isnan(sweep.values[point])) continue;
    ran.push_back(point);
    ++causes[sweep.causes[point]];
  }
  const auto [least, most] =
      std::ranges::minmax(ran, {}, [&](std::size_t point) { return sweep.values[point]; });
  const auto text_at = [&](std::size_t point) { return sweep.measured.text(sweep.values[point]); };
  const std::string points = counted(std::ssize(ran), "point");
  page.answer =
      sweep.axes.size() == 1 && ran.size() > 1 && !std::isnan(sweep.number(0, 0))
          ? trend_along(sweep)
          : fmt::format("Over {}, {} runs from {} ({}) to {} ({}).", points, sweep.measured.name,
                        text_at(least), sweep.where(least), text_at(most), sweep.where(most));
  page.figures = {{"Lowest " + sweep.measured.name, text_at(least), sweep.where(least)},
                  {"Highest " + sweep.measured.name, text_at(most), sweep.where(most)}};

  std::vector<std::pair<std::string_view, Count>> ranked(causes.begin(), causes.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string_view, Count>::second);
  const auto [commonest, its_points] = ranked.front();
  page.figures.push_back({"Most common " + sweep.cause, std::string(limiter_label(commonest)),
                          fmt::format("at {} of {}", its_points, points)});
  Sentences shares;
  shares.reserve(ranked.size());
  for (const auto& [cause, count] : ranked)
    shares.push_back(fmt::format("{} at {}", cause_words(cause), counted(count, "point")));
  page.summary.push_back(fmt::format("The {} is {}.", sweep.cause, listed_with_and(shares)));
  compare_alternatives(page, sweep);
}

}  // namespace warpline
