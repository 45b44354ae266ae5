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
  /// It is shown before the others. Its file name, and which chart is the first, stay as they are.
  bool leads = false;
  std::string extras;     ///< names the chart's parts that show on request, if it has any
  std::string file_stem;  ///< if not its title

  /// A name made of its title and its place on the page, counted from 1.
  [[nodiscard]] std::string file_name(std::size_t place) const;
};

struct Page {
  std::string title;
  std::string answer;  ///< one sentence
  std::vector<KeyFigure> figures;
  std::vector<Section> sections;
  std::vector<std::string> warnings;  ///< under the figures
  std::vector<Passage> facts;         ///< of each, the caption and the facts
  std::vector<std::string> summary;   ///< paragraphs, after the sections
  std::vector<std::string> caveats;   ///< after those
  std::vector<std::string> hardware;  ///< how it differs from the built-in GPUs
  std::string command;                ///< the command line that makes it

  void add_chart(std::string heading, std::string note, std::shared_ptr<const Rows> rows,
                 const std::function<std::string(double width)>& draw);
  void add_table(std::string heading, std::string note, std::shared_ptr<const Rows> rows);
  /// Both ignore a text that the page already has.
  void add_warning(std::string_view text);
  void add_caveat(std::string_view text);
  /// `label` is what the page calls it, if not its name.
  void add_hardware(const Platform& platform, std::string label = "");
};

/// Throws InputError if the answer has nothing to draw.
Page page_of(const Answer& answer);

/// It loads nothing, and users' text stays text.
std::string html_of(const Page& page);
/// A wide chart with its styles, its titles and what made it.
std::string svg_of(const Page& page, const Section& section);

}  // namespace warpline
