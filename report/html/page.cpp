#include "report/html/page.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/json.hpp"
#include "report/html/svg.hpp"
#include "report/version.hpp"
#include "studies/wording.hpp"

namespace warpline {

std::span<const EmbeddedFile> report_asset_files();

namespace {

// page.js has its own copies of the first two.
constexpr std::size_t kRowsAtOnce = 30;
constexpr std::size_t kLongText = 28;
constexpr double kWide = 900;
constexpr double kNarrow = 360;
constexpr std::size_t kMostRemarks = 30;

std::string_view asset(std::string_view path) {
  return std::ranges::find(report_asset_files(), path, &EmbeddedFile::path)->text;
}

void append_json_list(std::string& out, std::span<const Cell> cells) {
  for (const Cell& cell : cells) {
    out += &cell == cells.data() ? '[' : ',';
    append_json(out, cell);
  }
  out += ']';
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

std::string paragraphs(std::span<const std::string> texts) {
  std::string html;
  for (const std::string& text : texts) html += fmt::format("<p>{}</p>\n", escaped(text));
  return html;
}

/// What stands around a chart in a file of its own: a margin, the titles, and what made it.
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

std::string rows_json(const Rows& rows) {
  std::string text = R"({"columns":)";
  append_json_list(text, Cells(rows.columns().begin(), rows.columns().end()));
  text += R"(,"rows":[)";
  for (std::size_t row = 0; row < rows.size(); ++row)
    append_json_list(text += row > 0 ? ",\n" : "", rows[row]);
  std::string safe;
  for (const char c : text)
    c == '<' ? safe.append("\\u003c") : safe += c;  // which could end the script
  return safe + "]}";
}

/// The first rows, without the columns that are empty in all. The page's script draws the rest.
std::string table_html(const Rows& rows) {
  std::string head;
  std::vector<std::string> lines(std::min(rows.size(), kRowsAtOnce));
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    bool numeric = false;
    bool empty = true;
    for (std::size_t row = 0; row < rows.size() && !numeric; ++row) {
      numeric = !std::isnan(number_in(rows[row][i]));
      empty = empty && text_in(rows[row][i]).empty();
    }
    if (empty) continue;
    head += fmt::format(R"(<th class="{}" data-column="{}"><button>{}</button></th>)",
                        numeric ? "number" : "", i, escaped(column_title(rows.columns()[i])));
    for (std::size_t row = 0; row < lines.size(); ++row) {
      const std::string text = table_text(rows[row][i], rows.columns()[i]);
      const char* style = numeric ? "number" : text.size() > kLongText ? "long" : "";
      lines[row] += fmt::format(R"(<td class="{}">{}</td>)", style, escaped(text));
    }
  }
  std::string html = R"(<div class="scroll"><table><thead><tr>)" + head + "</tr></thead><tbody>\n";
  for (const std::string& line : lines) html += "<tr>" + line + "</tr>\n";
  html += "</tbody></table></div>";
  if (rows.size() <= kRowsAtOnce) return html;
  return html + fmt::format(R"(<button class="more">{} of {} rows: show more</button>)",
                            kRowsAtOnce, rows.size());
}

std::string section_html(const Page& page, const Section& section, std::size_t place,
                         std::size_t sheet) {
  const bool is_chart = !section.wide.empty();
  return fmt::format(
      R"(<section id="{}" class="{}" data-rows="rows{}"><div class="heading"><h2>{}</h2>{}<button class="save-csv" title="Save the data">CSV</button></div>)"
      "\n<p class=\"note\">{}</p>\n{}</section>\n",
      section.file_name(place), is_chart ? "figure" : "", sheet, escaped(section.title),
      is_chart ? R"(<button class="save-svg" title="Save the chart">SVG</button>)" : "",
      escaped(section.note),
      is_chart ? fmt::format("<div class=\"wide\">{}</div>\n<div "
                             "class=\"narrow\">{}</div><template>{}</template>",
                             section.wide, section.narrow, framed(page, section, ""))
               : table_html(*section.rows));
}

}  // namespace

std::string column_title(std::string column) {
  for (const auto& [suffix, unit] : {std::pair<std::string_view, std::string_view>("_us", " (us)"),
                                     {"_ms", " (ms)"},
                                     {"_pct", " (%)"},
                                     {"_mhz", " (MHz)"},
                                     {"_db", " (dB)"},
                                     {"_gb", " (GB)"},
                                     {"_j", " (J)"},
                                     {"_w", " (W)"},
                                     {"_per_s_per_gpu", "/s for each GPU"},
                                     {"_per_s_per_user", "/s for each user"}}) {
    if (column.ends_with(suffix))
      column.replace(column.size() - suffix.size(), suffix.size(), unit);
  }
  std::vector<std::string> words;
  for (const std::string_view word : split(column, '_')) words.emplace_back(word);
  for (const std::string_view acronym : {"GPU", "TPOT", "TTFT", "ITL", "SNR", "GEMM"}) {
    const std::string plain = lowercase(acronym);
    for (std::string& word : words) {
      if (word == plain || word.starts_with(plain + ' ')) word.replace(0, plain.size(), acronym);
    }
  }
  return join(words, " ");
}

std::string Section::file_name(std::size_t place) const {
  constexpr std::size_t kLongest = 48;
  std::string name = fmt::format("{}-", place);
  for (const char c : lowercase(title.substr(0, kLongest))) {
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

void Page::add_remark(std::string_view text) { add_once(remarks, text); }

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
<body><h1>{0}</h1>
<div class="summary">{3}</div>
<div class="note">{4}{5}</div>
)",
                  escaped(page.title), asset("page.css"), asset("chart.css"),
                  paragraphs(page.summary), paragraphs(page.hardware), paragraphs(page.remarks));
  std::vector<const Rows*> sheets;
  for (std::size_t place = 1; const Section& section : page.sections) {
    const auto sheet = as_size(std::ranges::find(sheets, section.rows.get()) - sheets.begin());
    if (sheet == sheets.size()) sheets.push_back(section.rows.get());
    html += section_html(page, section, place++, sheet);
  }
  html += fmt::format(
      "<footer>{}<p>Made by warpline {}{}:<br><code>{}</code></p></footer>\n<div id=\"tip\" "
      "hidden></div>\n",
      paragraphs(page.caveats), version(),
      page.hardware.empty() ? ", with no change to the hardware" : "", escaped(page.command));
  for (std::size_t i = 0; i < sheets.size(); ++i)
    html += fmt::format("<script type=\"application/json\" id=\"rows{}\">{}</script>\n", i,
                        rows_json(*sheets[i]));
  return html + fmt::format("<script>{}</script>\n</body></html>\n", asset("page.js"));
}

}  // namespace warpline
