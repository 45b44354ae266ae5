// Any answer as a page.

#include "report/html/sections.hpp"

namespace warpline {
namespace {

void add_small_print(Page& page, const Answer& answer, const Explanation& words) {
  for (const std::string& warning : answer.warnings)
    page.add_warning(fmt::format("Warning: {}{}", warning, warning.ends_with('?') ? "" : "."));
  for (const auto& platform : words.platforms) page.add_hardware(*platform);
  for (const auto& [label, platform] : words.labelled_platforms)
    page.add_hardware(*platform, label);
  for (const std::string& caveat : words.caveats) page.add_caveat(caveat);
  for (const std::string_view line : split(answer.evidence, '\n')) page.add_caveat(line);
  for (const std::string& note : answer.notes()) page.add_caveat("Note: " + note);
}

/// Falls back on the text output's facts and tables where the study gives no summary or no
/// sections.
void add_passages(Page& page, const Explanation& words) {
  const bool has_sections = !page.sections.empty();
  for (const auto& [caption, table, facts] : words.passages) {
    if (words.answer.empty() && words.summary.empty() && !facts.empty())
      page.facts.push_back({caption.empty() ? words.heading : caption, {}, facts});
    if (!has_sections && !table.empty())
      page.add_table(caption.empty() ? "Results" : caption, "", shared(table));
  }
}

}  // namespace

Page page_of(const Answer& answer) {
  Explanation words{.for_page = true};
  if (answer.explain) answer.explain(answer.rows, words);
  Page page{.title = words.title.empty() ? "warpline" : words.title,
            .answer = words.answer,
            .figures = words.figures,
            .summary = words.summary,
            .command = answer.command};
  if (words.sweep) add_sweep(page, *words.sweep);
  if (!words.analyses.empty()) add_analyses(page, words.analyses);
  for (const Exhibit& exhibit : words.exhibits) add_exhibit(page, exhibit);
  add_rooflines(page, words.what_ifs);
  if (!words.analyses.empty()) add_opening(page, words.analyses);
  add_passages(page, words);
  if (page.sections.empty()) page.add_table("Results", "", shared(answer.rows));

  add_small_print(page, answer, words);
  return page;
}

}  // namespace warpline
