// The interface of include/warpline/warpline.hpp.
#include "warpline/warpline.hpp"

#include <cmath>
#include <sstream>

#include "api/commands.hpp"
#include "report/answer_text.hpp"
#include "report/html/page.hpp"
#include "report/trace.hpp"
#include "studies/kernel_sizes.hpp"
#include "studies/options.hpp"
#include "studies/sweep/sweep.hpp"
#include "studies/sweep/sweep_file.hpp"

namespace warpline {
namespace {

const Command& root() {
  static const Command tree = root_command(true);
  return tree;
}

/// A command, with its arguments checked against its options.
struct Call {
  Call(std::string_view name, const Parameters& parameters) {
    std::vector<std::string> words;
    for (const std::string_view word : split(name, ' ')) {
      if (!word.empty()) words.emplace_back(word);
    }
    for (const auto& [key, value] : parameters)
      arguments.given.push_back({canonical_name(key), value});
    if (const auto file = arguments.find("study"); file && trim(name).ends_with("sweep"))
      words.push_back(study_of_file(*file).name);
    std::tie(command, path) = take_command(root(), words);
    if (!words.empty())
      throw InputError("'" + std::string(name) +
                       "' is more than a command's name; give the parameters separately");
    if (!command->run) throw InputError(missing_command(*command, path));
    std::vector<Option> extended;  // a copy, which few commands need
    if (command->further_options) extended = options_for(*command, arguments);
    const std::vector<Option>& options = extended.empty() ? command->options : extended;
    for (const Assignment& given : arguments.given) {
      if (std::ranges::find(options, given.name, &Option::name) != options.end()) continue;
      Names known;
      for (const Option& option : options) known.emplace_back(option.name);
      throw InputError(unknown_option("parameter", given.name, known), given.name);
    }
    for (const Option& option : options) {
      if (option.arity == Arity::positional && !arguments.find(option.name))
        throw MissingInput(option.name + " is missing: " + option.help, option.name);
    }
  }

  const Command* command = nullptr;
  std::string path;
  Arguments arguments;
};

void list_under(const Command& command, const std::string& path, std::vector<CommandHelp>& all) {
  for (const Command& child : command.children)
    list_under(child, path.empty() ? child.name : path + ' ' + child.name, all);
  if (!command.run) return;
  CommandHelp& help = all.emplace_back(CommandHelp{path, command.summary, {}, command.examples});
  for (const Option& option : command.options) {
    using enum ParameterHelp::Type;
    const bool is_list = option.kind == Kind::counts || option.kind == Kind::choices;
    help.parameters.push_back(
        {option.name,
         option.help,
         option.arity == Arity::flag     ? flag
         : is_list                       ? list
         : option.kind == Kind::quantity ? quantity
         : option.value_name == "N"      ? count
                                         : text,
         {option.choices.begin(), option.choices.end()},
         option.is_positional(),
         option.arity == Arity::values || option.arity == Arity::positionals});
  }
}

std::size_t column_in(const Rows& rows, std::string_view column) {
  const std::size_t place = place_of(rows.columns(), column);
  if (place < rows.columns().size()) return place;
  throw std::out_of_range(
      unknown("column", column, Names(rows.columns().begin(), rows.columns().end())));
}

const Cell& cell_at(const Rows& rows, std::size_t row, std::size_t column) {
  if (row >= rows.size() || column >= rows.columns().size())
    throw std::out_of_range("the result has no such cell");
  return rows[row][column];
}

}  // namespace

const Columns& Result::columns() const { return answer_->rows.columns(); }
std::size_t Result::size() const { return answer_->rows.size(); }
Sentences Result::notes() const { return answer_->notes(); }
const Sentences& Result::warnings() const { return answer_->warnings; }
const Sentences& Result::failures() const { return answer_->failures; }
const std::string& Result::evidence() const { return answer_->evidence; }

ResultCell Result::at(std::size_t row, std::size_t column) const {
  return std::visit(
      []<class Held>(const Held& held) -> ResultCell {
        if constexpr (std::is_same_v<Held, Number>) {
          return as_written(held);
        } else if constexpr (std::is_same_v<Held, std::string_view>) {
          return held.empty() ? ResultCell() : held;
        } else {
          return held;
        }
      },
      cell_at(answer_->rows, row, column));
}

double Result::number(std::string_view column, std::size_t row) const {
  const Cell& cell = cell_at(answer_->rows, row, column_in(answer_->rows, column));
  const auto* number = std::get_if<Number>(&cell);
  return number != nullptr ? as_written(*number) : number_in(cell);
}

std::string Result::text(std::string_view column, std::size_t row) const {
  return text_in(cell_at(answer_->rows, row, column_in(answer_->rows, column)));
}

Result run(std::string_view command, const Parameters& parameters, std::string_view input) {
  const InputLog inputs;
  const Call call(command, parameters);
  std::istringstream in{std::string(input)};
  std::ostringstream unread;
  Sentences warnings;
  Answer answer = call.command->run(
      call.arguments, {in, unread, [&](std::string_view text) { warnings.emplace_back(text); }});
  answer.warnings = std::move(warnings);
  answer.command = command_line(call.path, call.command->options, call.arguments);
  return Result(std::make_shared<const Answer>(std::move(answer)));
}

void sweep(std::string_view study, const Parameters& axes,
           const std::function<void(const Result& rows)>& sink) {
  const Sweep all(study_named(study), Call("sweep " + std::string(study), axes).arguments);
  const Columns columns = all.grid.columns();
  run_sweep(all.grid, all.shard, [&] {
    const auto chunk = std::make_shared<Rows>(columns);
    return ChunkWriter{
        [chunk](const Cells& cells, Count) { chunk->add(cells); },
        [&, chunk](Count) {
          sink(Result(std::make_shared<const Answer>(std::exchange(*chunk, Rows(columns)))));
        }};
  });
}

std::string render(const Result& result, Rendering rendering) {
  const Answer& answer = answer_in(result);
  if (rendering <= Rendering::json) return answer_text(answer, static_cast<Style>(rendering));
  if (rendering == Rendering::html) return html_of(page_of(answer));
  if (rendering == Rendering::svg) {
    const Page page = page_of(answer);
    for (const Section& section : page.sections) {
      if (!section.wide.empty()) return svg_of(page, section);
    }
    throw InputError("this result has no chart");
  }
  if (rendering == Rendering::trace) return chrome_trace(answer);
  if (!answer.timeline)
    throw InputError("this result has no graph; block, corun and dropout have one");
  return dot_graph(*answer.timeline);
}

std::vector<CommandHelp> list_commands() {
  std::vector<CommandHelp> all;
  list_under(root(), "", all);
  return all;
}

}  // namespace warpline
