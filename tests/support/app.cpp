#include "tests/support/app.hpp"

#include <sstream>

#include <gmock/gmock.h>

#include "base/table.hpp"
#include "cli/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {

std::vector<std::string> Outcome::column(std::string_view name) const {
  const Table table = parse_table(out, "the output" + err, {name});
  std::vector<std::string> cells;
  cells.reserve(table.rows.size());
  for (const TableRow& row : table.rows) cells.emplace_back(cell_of(table, row, name));
  return cells;
}

double Outcome::number(std::string_view name, std::size_t row) const {
  return std::stod(column(name).at(row));
}

Outcome run_line(std::string_view line, const std::string& input) {
  Names words = split(line, ' ');
  std::erase(words, "");
  std::istringstream in(input);
  std::ostringstream out;
  std::ostringstream err;
  const int status = run_app({words.begin(), words.end()}, {in, out, err});
  return {status, out.str(), err.str()};
}

Parameters parameters_of(std::string_view flags) {
  Parameters parameters;
  for (const std::string_view word : split(flags, ' ')) {
    if (word.starts_with("--")) {
      parameters.push_back({canonical_name(word.substr(2)), "true"});
    } else if (!word.empty()) {
      parameters.back().value = word;
    }
  }
  return parameters;
}

Outcome run_study(const std::string& name) {
  Outcome outcome = run_line("sweep " + in_root("examples/" + name + ".toml"));
  EXPECT_THAT(outcome.column("error"), testing::Each(""));
  return outcome;
}

Outcome imported(const std::string& text, const std::string& flags) {
  return run_line("import - --format csv" + flags, text);
}

void expect_refused(const Outcome& outcome, std::initializer_list<std::string_view> parts) {
  EXPECT_EQ(outcome.status, 2) << *parts.begin();
  EXPECT_EQ(outcome.out, "");
  for (const std::string_view part : parts) {
    EXPECT_THAT(outcome.err, testing::HasSubstr(std::string(part)));
  }
}

}  // namespace warpline
