#include "report/html/page.hpp"

#include <fmt/core.h>

#include "report/html/svg.hpp"
#include "report/html/table.hpp"
#include "report/version.hpp"
#include "studies/wording.hpp"

namespace warpline {

std::span<const EmbeddedFile> report_asset_files();

namespace {

constexpr double kWide = 900;
constexpr double kNarrow = 360;
constexpr std::size_t kMostRemarks = 60;

std::string_view asset(std::string_view path) {
  return std::ranges::find(report_asset_files(), path, &EmbeddedFile::path)->text;
}

void add_once(std::vector<std::string>& texts, std::string_view text) {
  if (!text.empty() && texts.size() < kMostRemarks && !contains(texts, text))
    texts.emplace_back(text);
}

std::string how_it_differs(const GpuFile& file) {
  if (file.builtin_ancestor.empty()) return {};
  const GpuSpec ancestor = load_gpu(file.builtin_ancestor).spec;
  std::vector<std::string> changes;
  for (const auto& field : GpuSpec::schema().fields()) {
    if (field.get(file.spec) != field.get(ancestor))
      changes.push_back(fmt::format("{} {}", field.name, field.format(field.get(file.spec))));
  }
  return fmt::format(" that starts from {}{}{}", file.builtin_ancestor,
                     changes.empty() ? "" : ", with ", join(changes));
}

/// Escapes the text, and keeps a line from breaking after the dashes of a flag.
std::string prose_html(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    words.push_back(word.starts_with("--")
                        ? fmt::format(R"(<span class="flag">{}</span>)", escaped(word))
                        : escaped(word));
  }
  return join(words, " ");
}

std::string paragraphs(std::span<const std::string> texts) {
  std::string html;
  for (const std::string& text : texts) html += fmt::format("<p>{}</p>\n", prose_html(text));
  return html;
}

/// The frame of a chart that is saved as its own file: a margin, the titles, and the command line.
std::string framed(const Page& page, const Section& section, std::string_view inside) {
  constexpr std::string_view kHeight = "height=\"";
  double bottom = std::stod(section.wide.substr(section.wide.find(kHeight) + kHeight.size(), 8));
  std::string texts =
      fmt::format(R"(<text class="bold" y="-34">{}</text><text class="soft" y="-16">{}</text>)",
                  escaped(fitted(section.title, 0.88 * kWide)), escaped(fitted(page.title, kWide)));
  std::vector<std::string> notes = page.hardware;
  notes.push_back(fmt::format("Made by warpline {}: {}", version(), page.command));
  for (const std::string& note : notes) {
    for (const std::string& line : wrapped(note, kWide))
      texts += fmt::format(R"(<text class="soft" y="{}">{}</text>)", bottom += kLineHeight + 2,
                           escaped(line));
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="chart" width="{0}" height="{1}" viewBox="-12 -58 {0} {1}">)"
      R"(<rect class="paper" x="-12" y="-58" width="{0}" height="{1}"/>{2}{3}</svg>)",
      kWide + 24, bottom + 70, texts, inside);
}

std::string chart_html(const Page& page, const Section& section, const std::string& id) {
  // A checkbox and a style rule show the extras, so that they need no script.
  const std::string box =
      section.extras.empty()
          ? ""
          : fmt::format(
                R"(<input type="checkbox" id="{0}-all"><label for="{0}-all">Show {1}</label>)", id,
                escaped(section.extras));
  return fmt::format(
      "{}<div class=\"wide\">{}</div>\n<div class=\"narrow\">{}</div><template>{}</template>", box,
      section.wide, section.narrow, framed(page, section, ""));
}

std::string section_html(const Page& page, const Section& section, std::size_t place,
                         std::size_t sheet) {
  const bool is_chart = !section.wide.empty();
  const std::string id = section.file_name(place);
  return fmt::format(
      R"(<section id="{}" class="{}" data-rows="rows{}"><div class="heading"><h2>{}</h2>{}<button class="save-csv" title="Save the data">CSV</button></div>)"
      "\n<p class=\"note\">{}</p>\n{}</section>\n",
      id, is_chart ? "figure" : "", sheet, escaped(section.title),
      is_chart ? R"(<button class="save-svg" title="Save the chart">SVG</button>)" : "",
      prose_html(section.note),
      is_chart ? chart_html(page, section, id) : table_html(*section.rows));
}

std::string facts_html(std::span<const Passage> passages) {
  std::string html;
  for (const Passage& passage : passages) {
    html += fmt::format(R"(<h3>{}</h3><dl class="facts">)", escaped(passage.caption));
    for (const auto& [label, text] : passage.facts)
      html += fmt::format("<dt>{}</dt><dd>{}</dd>", escaped(label), escaped(text));
    html += "</dl>\n";
  }
  return html;
}

/// A page with no answer, such as that of `hw show`, opens with its facts.
std::string opening_html(const Page& page) {
  std::string html = fmt::format("<header><h1>{}</h1>\n", escaped(page.title));
  html += page.answer.empty() ? facts_html(page.facts)
                              : fmt::format("<p class=\"answer\">{}</p>\n", escaped(page.answer));
  html += R"(<dl class="figures">)";
  for (const KeyFigure& one : page.figures) {
    html += fmt::format(R"(<div><dt>{}</dt><dd class="large">{}</dd><dd>{}</dd></div>)",
                        escaped(one.label), escaped(one.text), escaped(one.detail));
  }
  return html +
         fmt::format(
             "</dl>\n<div class=\"note\">{}</div><div class=\"warnings\">{}</div></header>\n",
             paragraphs(page.hardware), paragraphs(page.warnings));
}

std::string closing_html(const Page& page) {
  const std::string details =
      paragraphs(page.summary) + (page.answer.empty() ? "" : facts_html(page.facts));
  std::string html;
  if (!details.empty())
    html += fmt::format("<aside class=\"details\"><h2>In more detail</h2>\n{}</aside>\n", details);
  if (!page.caveats.empty())
    html +=
        fmt::format("<aside><h2>Method and caveats</h2>\n{}</aside>\n", paragraphs(page.caveats));
  return html + fmt::format("<footer><p>Made by warpline {}{}:<br><code>{}</code></p></footer>\n",
                            version(),
                            page.hardware.empty() ? ", with no change to the hardware" : "",
                            escaped(page.command));
}

}  // namespace

std::string Section::file_name(std::size_t place) const {
  constexpr std::size_t kLongest = 48;
  std::string name = fmt::format("{}-", place);
  for (const char c : lowercase((file_stem.empty() ? title : file_stem).substr(0, kLongest))) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    if (plain || name.back() != '-') name += plain ? c : '-';
  }
  if (name.back() == '-') name.pop_back();
  return name;
}

void Page::add_chart(std::string heading, std::string note, std::shared_ptr<const Rows> rows,
                     const std::function<std::string(double width)>& draw) {
  sections.push_back(
      {std::move(heading), std::move(note), std::move(rows), draw(kWide), draw(kNarrow)});
}

void Page::add_table(std::string heading, std::string note, std::shared_ptr<const Rows> rows) {
  sections.push_back({std::move(heading), std::move(note), std::move(rows)});
}

void Page::add_warning(std::string_view text) { add_once(warnings, text); }

void Page::add_caveat(std::string_view text) { add_once(caveats, trim(text)); }

void Page::add_hardware(const Platform& platform, std::string label) {
  const GpuFile& file = platform.file();
  if (label.empty()) label = file_label(platform.name());
  if (!file.builtin)
    add_once(hardware, fmt::format("{} is a hardware file{}.", label,
                                   how_it_differs(load_gpu(platform.name()))));
  for (const std::string& change : hardware_changes(platform))
    add_once(hardware, fmt::format("{} {}.", label, change));
}

std::string svg_of(const Page& page, const Section& section) {
  return framed(page, section,
                fmt::format("<style>\n{}</style>{}", asset("chart.css"), section.wide)) +
         '\n';
}

std::string html_of(const Page& page) {
  std::string html =
      fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>{1}</style>
<style id="chart-style">{2}</style></head>
<body>{3})",
                  escaped(page.title), asset("page.css"), asset("chart.css"), opening_html(page));
  std::vector<const Rows*> sheets;
  // Leading tables come first, then leading charts, and then the rest.
  const auto turn_of = [](const Section& one) { return !one.leads ? 2 : one.wide.empty() ? 0 : 1; };
  for (const int turn : {0, 1, 2}) {
    for (std::size_t place = 0; const Section& section : page.sections) {
      ++place;
      if (turn_of(section) != turn) continue;
      const auto sheet = as_size(std::ranges::find(sheets, section.rows.get()) - sheets.begin());
      if (sheet == sheets.size()) sheets.push_back(section.rows.get());
      html += section_html(page, section, place, sheet);
    }
  }
  html += closing_html(page) + "<div id=\"tip\" hidden></div>\n";
  for (std::size_t i = 0; i < sheets.size(); ++i)
    html += fmt::format("<script type=\"application/json\" id=\"rows{}\">{}</script>\n", i,
                        rows_json(*sheets[i]));
  return html + fmt::format("<script>{}</script>\n</body></html>\n", asset("page.js"));
}

}  // namespace warpline
