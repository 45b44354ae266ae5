// The answers that are written as they are found: a sweep's rows, and JSON Lines.
#include <sstream>

#include <fmt/core.h>

#include "api/commands.hpp"
#include "base/encoding.hpp"
#include "report/answer_text.hpp"
#include "report/rows_text.hpp"
#include "studies/json_cases.hpp"
#include "studies/question.hpp"
#include "studies/sweep/sweep.hpp"
#include "validation/commands/commands.hpp"
#include "validation/import/trace_events.hpp"

namespace warpline {
namespace {

/// Whether an answer has a list of this name. A client may send an answer back as its next query.
bool is_answer_list(std::string_view name) {
  return contains(Names{"unused", "breakdown", "attribution", "notes", "hardware_changes"}, name);
}

/// The keys that had no effect, as JSON strings.
std::string unused(const Table& table, const Columns& answered, const StudyInfo& info) {
  std::string text;
  for (const std::string& column : table.columns) {
    if (contains(answered, column) || is_answer_list(column) || is_setting(column) ||
        info.has(column) || (info.has("sizes") && column.starts_with("sizes.")))
      continue;
    if (!text.empty()) text += ", ";
    append_json(text, column);
  }
  return text;
}

/// The input line's members that the answer lacks, such as an `id`, each followed by a comma.
std::string echo(const std::vector<JsonMember>& members, const Columns& answered) {
  std::string text;
  for (const JsonMember& member : members) {
    const std::string column = canonical_name(member.name);
    if (contains(answered, column) || is_answer_list(column)) continue;
    append_json(text, member.name);
    text += fmt::format(": {}, ", member.json);
  }
  return text;
}

/// Reads through the first non-blank line only, since the sender may wait for that line's answer.
std::string first_lines(std::istream& in) {
  std::string lines;
  for (char c = 0; lines.size() < kMebibyte && in.get(c);) {
    lines += c;
    if (c == '\n' && !trim(lines).empty()) break;
  }
  return lines;
}

/// Answers each JSON line with one line, as soon as it is read. A line that fails is answered with
/// its `error`, so that the program which sends them can go on.
class LineServer {
 public:
  LineServer(const Arguments& arguments, std::string source, const Context& context)
      : reader_(row_overrides(arguments)),
        source_(std::move(source)),
        output_(context, arguments.find("output")),
        context_(context) {}

  void serve(std::istream&& lines) { serve(lines); }
  void serve(std::istream& lines) {
    for (std::string line; std::getline(lines, line);) {
      ++line_;
      if (!trim(line).empty()) output_.write(answer(line));
    }
  }

  /// Throws an InputError if any line failed.
  void finish() {
    output_.finish();
    if (failures_ == 0) return;
    throw InputError(failures_ == 1 ? first_failure_
                                    : fmt::format("{} lines failed; the first is {}", failures_,
                                                  first_failure_));
  }

 private:
  void warn_once(const auto& warnings, const std::string& place = "") {
    for (const std::string_view warning : warnings) {
      if (warned_.size() < kMostWarnings && !contains(warned_, warning))
        context_.warn(place + warned_.emplace_back(warning));
    }
  }

  std::string answer(std::string_view line) {
    Table table{source_};
    std::vector<JsonMember> members;
    const std::string place = table.place({line_});
    try {
      members = at_place(place, [&] { return parse_json_object(decode_text(line)); });
      add_json_row(table, line_, members);
      apply_column_aliases(table);
      const StudyInfo* whole = whole_study_in(table, table.rows.front());
      if (std::exchange(checked_columns_, table.columns) != table.columns)
        warn_once(misspelt_columns(table, whole != nullptr ? whole->parameter_names() : Names()));
      warn_once(unread_cells(reader_, table, table.rows.front()), place + ": ");
      reader_.forget_files();  // the sender may have rewritten one
      const Question question = read_question(reader_, table, table.rows.front());
      const Answer answer = at_place(place, [&] { return brief_answer(question); });
      if (whole != nullptr) warn_once(answer.warnings);
      const Columns& columns = answer.rows.columns();
      return fmt::format("{{{}\"unused\": [{}], {}}}\n", echo(members, columns),
                         unused(table, columns, *question.info),
                         json_members(answer.details(answer.rows)));
    } catch (const InputError& error) {
      if (failures_++ == 0) first_failure_ = error.what();
      const Columns columns{"time_us", "limiter", "error"};
      std::string text = "{" + echo(members, columns);
      append_json_members(text, columns, Cells{{}, {}, std::string_view(error.what())});
      return text + "}\n";
    }
  }

  static constexpr std::size_t kMostWarnings = 1000;
  CaseReader reader_;
  std::string source_;
  Output output_;
  const Context& context_;
  std::size_t line_ = 0;
  Count failures_ = 0;
  std::string first_failure_;
  Columns checked_columns_;
  Sentences warned_;
};

}  // namespace

std::optional<Answer> stream_predictions(const Arguments& arguments, const Context& context,
                                         Style style) {
  const std::string path = arguments.all("file").front();
  const bool wants_json = style == Style::json || !arguments.find("format");
  std::string first = path == "-" ? first_lines(context.in) : "";
  // A trace may start with a line that is only its first bracket.
  const bool is_live = wants_json && is_json_lines(first) && first.ends_with('\n') &&
                       !contains(first, '\0') && trim(first) != "{" && !is_trace(first);
  if (!is_live) {
    CaseInput input(path, context, std::move(first));
    if (!wants_json || !input.is_json_lines() || input.is_profile())
      return predict_table(std::make_shared<const Table>(input.table_with_step(arguments)),
                           arguments, context);
    first = input.text();
  }
  LineServer server(arguments, input_name(path), context);
  server.serve(std::istringstream(first));
  if (is_live) server.serve(context.in);
  server.finish();
  return std::nullopt;
}

std::optional<Answer> stream_sweep(const std::string& study, const Arguments& arguments,
                                   const Context& context, Style style) {
  const Sweep sweep(study_named(study), arguments);
  const RowEncoder encoder(style, sweep.grid.columns());
  Output output(context, arguments.find("output"));
  // The header waits for the first rows, since a missing parameter shows only when a point runs.
  std::string header = encoder.opening();
  const Sentences notes = sweep.run(context, [&] {
    const auto text = std::make_shared<std::string>();
    return ChunkWriter{[&, text](const Cells& cells, Count point) {
                         encoder.append(*text, cells, point == sweep.shard.first);
                       },
                       [&, text](Count done) {
                         output.write(text->insert(0, std::exchange(header, {})));
                         text->clear();
                         context.progress(done, sweep.shard.end - sweep.shard.first);
                       }};
  });
  output.write(header + encoder.closing());
  output.finish();
  std::ranges::for_each(notes, context.note);
  return std::nullopt;
}

}  // namespace warpline
