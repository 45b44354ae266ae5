// The sections of a page, for each kind of thing that an Explanation holds.
#pragma once

#include <fmt/core.h>

#include "report/html/bars.hpp"
#include "report/html/page.hpp"
#include "studies/wording.hpp"

namespace warpline {

/// A table, or its chart.
void add_exhibit(Page& page, const Exhibit& exhibit);
/// A row's tooltip: one line for each cell, after its column's title.
std::string row_tip(const Rows& rows, std::size_t row);

/// The limiter that has this name in a row, if any has.
std::optional<Limiter> limiter_named(std::string_view text);
/// "dram" gives "DRAM". Text that names no limiter stays as it is.
std::string_view limiter_label(std::string_view text);
BarChart chart_of(const Rows& rows, const LimiterBars& bars);
BarPanels chart_of(const Rows& rows, const Ratios& ratios);
BarChart chart_of(const Rows& rows, const Tornado& tornado);

/// What limits the operations, their rooflines, and where the time goes.
void add_analyses(Page& page, std::span<const Analysis> analyses);
/// Adds the answer and the key figures, unless the page has them, and a table of the alternatives.
void add_opening(Page& page, std::span<const Analysis> analyses);
/// Whether another analysis has the same problems as the first, so that their totals compare.
bool do_like_work(std::span<const Analysis> analyses);
/// The two hardware changes that would help most.
std::string advice_sentence(const Analysis& analysis);
/// The time by the plain roofline, at the datasheet's peaks.
double datasheet_seconds(const Analysis& analysis);
/// A limiter's name for use in a sentence: "the register file", but "DRAM".
std::string in_words(Limiter limiter);
/// A log-log roofline for each analysis. Those of the same phase share their axes.
void add_rooflines(Page& page, std::span<const Analysis> analyses);
/// An operation's tooltip: its problem, time, limiter, busiest resources and arithmetic
/// intensities.
std::string tip_of(const Analysed& one, double all_seconds);

/// Lines, heat maps or bars, marked where the limiter changes. Throws InputError if no point ran.
void add_sweep(Page& page, const SweptRows& swept);

struct TimeUnit {
  double scale;  ///< seconds
  std::string_view symbol;

  /// The unit that reads best for times up to `seconds`.
  static TimeUnit suiting(double seconds) {
    if (seconds >= 1) return {1, "s"};
    return seconds >= 1e-3 ? TimeUnit{1e-3, "ms"} : TimeUnit{kMicro, "us"};
  }
  [[nodiscard]] std::string title() const { return fmt::format("time ({})", symbol); }
};

}  // namespace warpline
