// The sections of a page, for each kind of thing that an Explanation holds.
#pragma once

#include "report/html/page.hpp"

namespace warpline {

/// A table, or its chart.
void add_exhibit(Page& page, const Exhibit& exhibit);

/// What limits the operations, their rooflines, and where the time goes.
void add_analyses(Page& page, std::span<const Analysis> analyses);
/// A log-log roofline for each analysis, all on the same axes.
void add_rooflines(Page& page, std::span<const Analysis> analyses);
/// An operation's problem, time, limiter, busiest resources and intensities, a line each.
std::string tip_of(const Analysed& one, double all_seconds);

/// Lines, heat maps or bars, marked where the limiter changes. Throws InputError if no point ran.
void add_sweep(Page& page, const SweptRows& swept);

/// The unit that reads best for times up to `seconds`.
struct TimeUnit {
  explicit TimeUnit(double seconds);
  double scale;
  std::string_view symbol;
};

}  // namespace warpline
