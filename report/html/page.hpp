// One self-contained HTML page: its answer, key figures, charts and tables, and then the method.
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
  /// Shown before the other sections. This changes neither its file name nor which chart an .svg
  /// gets.
  bool leads = false;
  std::string extras;     ///< names the chart's parts that show on request, if it has any
  std::string file_stem;  ///< replaces the title in file_name(), if it is not empty

  /// A name made of its title and its place on the page, counted from 1.
  [[nodiscard]] std::string file_name(std::size_t place) const;
};

struct Page {
  std::string title;
  std::string answer;  ///< one sentence
  std::vector<KeyFigure> figures;
  std::vector<Section> sections;
  std::vector<std::string> warnings;  ///< under the figures
  std::vector<Passage> facts;         ///< only their captions and facts are shown
  std::vector<std::string> summary;   ///< paragraphs, after the sections
  std::vector<std::string> caveats;   ///< after those
  std::vector<std::string> hardware;  ///< how the GPUs differ from the built-in ones
  std::string command;                ///< the command line that makes it

  void add_chart(std::string heading, std::string note, std::shared_ptr<const Rows> rows,
                 const std::function<std::string(double width)>& draw);
  void add_table(std::string heading, std::string note, std::shared_ptr<const Rows> rows);
  /// Both ignore a text that the page already has.
  void add_warning(std::string_view text);
  void add_caveat(std::string_view text);
  /// Notes how the platform differs from a built-in GPU. `label`, if given, replaces its name.
  void add_hardware(const Platform& platform, std::string label = "");
};

/// Throws InputError for a sweep that has nothing to draw.
Page page_of(const Answer& answer);

/// The page loads no outside resources, and all user text is escaped.
std::string html_of(const Page& page);
/// The section's wide chart as a stand-alone SVG file, with its styles, titles and command line.
std::string svg_of(const Page& page, const Section& section);

}  // namespace warpline
