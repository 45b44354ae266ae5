// Any answer as a page.

#include "report/html/sections.hpp"

namespace warpline {
namespace {

void add_small_print(Page& page, const Answer& answer, const Explanation& words) {
  for (const std::string& note : answer.notes()) page.add_remark("Note: " + note);
  for (const std::string& warning : answer.warnings)
    page.add_remark(fmt::format("Warning: {}.", warning));
  for (const auto& platform : words.platforms) page.add_hardware(*platform);
  for (const auto& [label, platform] : words.labelled_platforms)
    page.add_hardware(*platform, label);
  for (const std::string& caveat : words.caveats) page.add_caveat(caveat);
  page.add_caveat(answer.evidence);
}

}  // namespace

Page page_of(const Answer& answer) {
  Explanation words{.for_page = true};
  if (answer.explain) answer.explain(answer.rows, words);
  Page page{.title = words.title.empty() ? "warpline" : words.title,
            .summary = words.summary,
            .command = answer.command};
  if (words.sweep) add_sweep(page, *words.sweep);
  if (!words.analyses.empty()) add_analyses(page, words.analyses);
  for (const Exhibit& exhibit : words.exhibits) add_exhibit(page, exhibit);

  const bool has_sections = !page.sections.empty();
  for (const auto& [caption, table, facts] : words.passages) {
    std::vector<std::string> lines;
    lines.reserve(facts.size());
    for (const auto& [label, text] : facts) lines.push_back(fmt::format("{}: {}", label, text));
    if (words.summary.empty() && !lines.empty())
      page.add_remark(
          fmt::format("{}. {}.", caption.empty() ? words.heading : caption, join(lines, "; ")));
    if (!has_sections && !table.empty())
      page.add_table(caption.empty() ? "Results" : caption, "", shared(table));
  }
  if (page.sections.empty()) page.add_table("Results", "", shared(answer.rows));

  add_small_print(page, answer, words);
  return page;
}

}  // namespace warpline
