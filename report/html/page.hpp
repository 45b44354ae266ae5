// One self-contained HTML page: a few sentences, and then charts and tables.
#pragma once

#include "report/rows_text.hpp"
#include "studies/answer.hpp"

namespace warpline {

struct Section {
  std::string title;
  std::string note;
  std::shared_ptr<const Rows> rows;  ///< shown as a sortable table, or the data of the chart
  std::string wide;  ///< its chart as SVG, and the same for a phone; both empty for a table
  std::string narrow;

  /// A name made of its title and its place on the page, counted from 1.
  [[nodiscard]] std::string file_name(std::size_t place) const;
};

struct Page {
  std::string title;
  std::vector<std::string> summary;  ///< paragraphs
  std::vector<Section> sections;
  std::vector<std::string> remarks;   ///< under the summary, as warnings are
  std::vector<std::string> caveats;   ///< at the foot
  std::vector<std::string> hardware;  ///< how it differs from the built-in GPUs
  std::string command;                ///< the command line that makes it

  void add_chart(std::string heading, std::string note, std::shared_ptr<const Rows> rows,
                 const std::function<std::string(double width)>& draw);
  void add_table(std::string heading, std::string note, std::shared_ptr<const Rows> rows);
  /// Both ignore a text that the page already has.
  void add_remark(std::string_view text);
  void add_caveat(std::string_view text);
  /// `label` is what the page calls it, if not its name.
  void add_hardware(const Platform& platform, std::string label = "");
};

/// Throws InputError if the answer has nothing to draw.
Page page_of(const Answer& answer);

/// "time_us" gives "time (us)".
std::string column_title(std::string column);

/// It loads nothing, and users' text stays text.
std::string html_of(const Page& page);
/// A wide chart with its styles, its titles and what made it.
std::string svg_of(const Page& page, const Section& section);

}  // namespace warpline
