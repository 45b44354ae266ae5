// An answer as people read it. A study fills in words and rows, and says which columns make a
// chart. report/ lays them out, as text or as a page.
#pragma once

#include <variant>

#include "base/rows.hpp"
#include "studies/analysis.hpp"

namespace warpline {

/// One line of an answer, such as {"TPOT", "16.06 ms"}.
struct Fact {
  std::string label;
  std::string text;
};

/// A large figure at the head of a page, such as {"Step time", "4.21 s", "38% MFU"}.
struct KeyFigure {
  std::string label;
  std::string text;    ///< short, with its unit
  std::string detail;  ///< a few words in small print, if any
  /// Set on the first figure, to rank the GPUs of a page. Higher is faster: a rate, or 1 / time.
  double speed = 0;
};

/// A paragraph of the text: any of a caption, a table and facts, in that order.
struct Passage {
  std::string caption;
  Rows table;
  std::vector<Fact> facts;
};

// In a chart, each string names a column, and times are in the unit that ends the column's name.

/// A bar for each row, with its times stacked.
struct Bars {
  std::string label;
  Columns times;
  std::string limiter;  ///< colours the bar, if there is one time
};

/// A bar for each row, with its time stacked by limiter.
struct LimiterBars {
  std::string label;
  std::vector<std::string> limiters;  ///< limiter names or "other"; each has a column NAME_us
  std::string remark;                 ///< stands in place of the bar, where it is not empty
};

/// Panels of bars side by side, each bar a multiple of some base. The rows come panel by panel,
/// with the same labels in each.
struct Ratios {
  std::string label;
  std::string panel;
  std::string value;
  std::string limiter;  ///< colours the bars, if it is given
  std::string remark;   ///< stands in place of the value, where it is not empty
  std::size_t rows_in_panel = 1;
};

/// For each row, a gain in percent to the right of zero, and a loss to the left.
struct Tornado {
  std::string label;
  std::string gain;
  std::string loss;
};

/// A line through a plot. An infinite coordinate stands for that end of the axis.
struct Guide {
  std::vector<std::pair<double, double>> points;
  std::string label;
  bool dashed = false;
  std::string series;  ///< if given, the line takes that series' colour
};

/// A dot for each row.
struct Dots {
  enum class Axes : std::uint8_t {
    linear,
    y_from_zero,
    x_numbered,  ///< x counts things, such as GPUs, and the series stand side by side
    x_logarithmic,
    logarithmic,  ///< both axes, with the same range
  };
  std::string x;
  std::string y;
  std::string series;  ///< colours the dots
  std::string label;
  Axes axes = Axes::linear;
  std::vector<Guide> guides;
  std::optional<std::size_t> marked_row;
  bool joined = false;  ///< each series is a line through its rows, in their order
  std::vector<std::size_t> more_marked_rows;  ///< the marked rows of overlaid GPUs
};

/// A timeline, from the rows that add_spans() in timeline.hpp makes.
struct Spans {};

/// A section of the page: a table, or a chart of its rows.
struct Exhibit {
  std::string title;
  std::string note;
  std::shared_ptr<const Rows> rows;
  std::variant<std::monostate, Bars, Dots, Spans, LimiterBars, Ratios, Tornado> chart;
  /// On a page of several GPUs, their exhibits of this title become one.
  bool is_overlaid = false;
  /// The exhibit answers the main question, so it comes right after the key figures.
  bool leads = false;
};

/// A column of a sweep whose value changes from point to point.
struct SweptColumn {
  std::string column;
  Count size = 0;
  Count stride = 0;  ///< points from one of its values to the next
  Dimension unit = Dimension::none;
};

/// A sweep's points, which are drawn as lines, heat maps or bars to suit their axes.
struct SweptRows {
  std::shared_ptr<const Rows> rows;
  std::vector<SweptColumn> axes;      ///< the slowest-changing first
  std::string metric;                 ///< the column to draw
  std::string cause;                  ///< the column that says why, such as `limiter`
  std::vector<std::string> settings;  ///< each --set, as it was given
};

struct Explanation {
  /// Whether to fill in the page or the text. Each may need work that the other does not.
  bool for_page = false;
  std::vector<std::shared_ptr<const Platform>> platforms;  ///< whose changes are listed

  // The text.
  std::string heading;
  std::string setup;  ///< a second line
  std::vector<Passage> passages;

  // The page. If `answer` is empty, it shows the text's facts; with nothing to draw, its tables.
  std::string title;
  std::string answer;                ///< one sentence, which opens the page
  std::vector<KeyFigure> figures;    ///< two to five, under the answer
  std::vector<std::string> summary;  ///< paragraphs of detail and method, after the charts
  std::vector<Exhibit> exhibits;
  std::vector<Analysis> analyses;  ///< after complete(); each gets a roofline and a breakdown
  std::vector<Analysis> what_ifs;  ///< each made by what_if(); drawn as a roofline alone
  std::optional<SweptRows> sweep;
  std::vector<std::string> caveats;
  /// As `platforms`, each with what the page calls it.
  std::vector<std::pair<std::string, std::shared_ptr<const Platform>>> labelled_platforms;

  void add(std::vector<Fact> facts) { passages.push_back({{}, {}, std::move(facts)}); }
  void add(std::string caption, Rows table) {
    passages.push_back({std::move(caption), std::move(table)});
  }
};

template <class Held>
std::shared_ptr<const Held> shared(Held held) {
  return std::make_shared<const Held>(std::move(held));
}

}  // namespace warpline
