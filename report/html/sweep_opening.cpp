// How a sweep's page opens: its answer, its key figures, and a table of the alternatives.

#include <numeric>

#include "report/html/scale.hpp"
#include "report/html/sweep_points.hpp"

namespace warpline {
namespace {

std::string cause_words(std::string_view cause) {
  const std::optional<Limiter> limiter = limiter_named(cause);
  return limiter ? in_words(*limiter) : std::string(cause);
}

/// The answer for one axis of numbers: how the metric moves, and where its cause ends up changed.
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
  constexpr Count kMostSettings = 3;
  if (sweep.axes.size() < 2) return std::nullopt;
  for (std::size_t axis = 0; axis < sweep.axes.size(); ++axis) {
    if (std::isnan(sweep.number(axis, 0)) ||
        (is_setting(sweep.axes[axis].column) && sweep.axes[axis].size <= kMostSettings))
      return axis;
  }
  return std::nullopt;
}

/// One value of that axis: its metric over the first value's, where the other axes agree.
struct Contender {
  std::string name;
  Count points = 0;
  double least = HUGE_VAL;
  double most = 0;
  double log_sum = 0;
};

/// Leaves out those that share no point with the first.
std::vector<Contender> contenders_along(const SweepPoints& sweep, std::size_t axis) {
  const std::size_t stride = as_size(sweep.axes[axis].stride);
  std::vector<Contender> all(as_size(sweep.axes[axis].size));
  std::vector<std::size_t> other_axes(sweep.axes.size());
  std::iota(other_axes.begin(), other_axes.end(), 0);
  std::erase(other_axes, axis);
  for (std::size_t point = 0; point < sweep.values.size(); ++point) {
    const std::size_t place = point / stride % all.size();
    const double quotient = sweep.values[point] / sweep.values[point - place * stride];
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

/// Where there are alternatives, the answer compares them.
void compare_alternatives(Page& page, const SweepPoints& sweep) {
  constexpr std::size_t kMostNamed = 3;
  const std::optional<std::size_t> axis = axis_of_alternatives(sweep);
  const std::vector<Contender> all =
      axis ? contenders_along(sweep, *axis) : std::vector<Contender>();
  if (all.size() < 2) return;
  Rows rows(words_of("with points mean_ratio lowest_ratio highest_ratio"));
  Sentences clauses;
  for (const auto& [words, points, least, most, log_sum] : all) {
    if (!rows.empty() && clauses.size() < kMostNamed) {
      const std::string low = fmt::format("{:.2f}x", least);
      const std::string high = fmt::format("{:.2f}x", most);
      clauses.push_back(low == high ? fmt::format("{} with {}", low, words)
                                    : fmt::format("{} to {} with {}", low, high, words));
    }
    rows.add({words, points, ratio(std::exp(log_sum / real(points))), ratio(least), ratio(most)});
  }
  page.answer = fmt::format("Relative to {}, {} is {}.", all.front().name, sweep.measured.name,
                            join(clauses, ", and "));
  page.add_table(
      fmt::format("{} relative to {}", capitalised(sweep.measured.name), all.front().name),
      "Each point is set against the one that differs only in this. The mean is geometric.",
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
  if (sweep.values[least] > 0)
    page.figures.push_back(
        {"Highest over lowest", tick_text(sweep.values[most] / sweep.values[least]) + 'x'});

  std::vector<std::pair<std::string_view, Count>> ranked(causes.begin(), causes.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string_view, Count>::second);
  const auto [commonest, its_points] = ranked.front();
  const std::optional<Limiter> limiter = limiter_named(commonest);
  page.figures.push_back({"Most common " + sweep.cause,
                          std::string(limiter ? label(*limiter) : commonest),
                          fmt::format("at {} of {}", its_points, points)});
  Sentences shares;
  shares.reserve(ranked.size());
  for (const auto& [cause, count] : ranked)
    shares.push_back(fmt::format("{} at {}", cause_words(cause), counted(count, "point")));
  page.summary.push_back(fmt::format("The {} is {}.", sweep.cause, join(shares)));
  compare_alternatives(page, sweep);
}

}  // namespace warpline
