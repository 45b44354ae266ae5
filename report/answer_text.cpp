#include "report/answer_text.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "report/rows_text.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr std::size_t kLeastLabelWidth = 8;

std::string line_of(std::string_view text) { return text.empty() ? "" : printable(text) + '\n'; }

std::string passage_text(const Passage& passage) {
  std::string text = line_of(passage.caption);
  if (!passage.table.columns().empty()) text += rows_text(passage.table, Style::table);
  std::size_t width = kLeastLabelWidth;
  for (const Fact& fact : passage.facts) width = std::max(width, fact.label.size());
  for (const auto& [label, words] : passage.facts)
    text +=
        line_of(words.empty() ? "  " + label : fmt::format("  {:<{}}  {}", label, width, words));
  return text;
}

std::string text_for_people(const Answer& answer) {
  if (!answer.explain) return rows_text(answer.rows, Style::table);
  Explanation words;
  answer.explain(answer.rows, words);
  std::string head = line_of(words.heading);
  for (const auto& platform : words.platforms) {
    for (const std::string& change : hardware_changes(*platform)) head += line_of("  " + change);
  }
  std::vector<std::string> paragraphs{head + line_of(words.setup)};
  // Notes go after the main answer, which is the last list of facts before the first caption.
  std::size_t place = words.passages.size();
  for (std::size_t i = 0; i < words.passages.size() && words.passages[i].caption.empty(); ++i) {
    if (!words.passages[i].facts.empty()) place = i;
  }
  if (place == words.passages.size()) words.passages.emplace_back();
  for (const std::string& note : answer.notes()) {
    const auto says_it = [&](const Passage& passage) { return passage.caption == note; };
    if (std::ranges::none_of(words.passages, says_it))
      words.passages[place].facts.push_back({"note", note});
  }
  for (const Passage& passage : words.passages) paragraphs.push_back(passage_text(passage));
  for (const std::string_view line : split(answer.evidence, '\n'))
    paragraphs.push_back(line_of(line));
  std::erase(paragraphs, "");
  return join(paragraphs, "\n");
}

}  // namespace

std::string json_members(const Details& details) {
  std::string text;
  append_json_members(text, details.members.columns(), details.members[0]);
  for (const auto& [name, rows] : details.lists) {
    text.append(", \"").append(name).append("\": [");
    for (std::size_t row = 0; row < rows.size(); ++row) {
      append_json_members(text.append(row == 0 ? "{" : ", {"), rows.columns(), rows[row]);
      text += '}';
    }
    text += ']';
  }
  return text;
}

std::string answer_text(const Answer& answer, Style style) {
  if (style == Style::table) return text_for_people(answer);
  if (style == Style::csv || !answer.details) return rows_text(answer.rows, style);
  return indented_json('{' + json_members(answer.details(answer.rows)) + '}');
}

}  // namespace warpline
