#include "validation/commands/echo_rows.hpp"

#include "studies/kernel.hpp"
#include "validation/commands/recording_rows.hpp"
#include "validation/counted_rows.hpp"
#include "workloads/kernels/counted/anchor.hpp"

namespace warpline {

using namespace std::string_view_literals;

EchoedRow::EchoedRow(const Table& table, const Overrides& overrides,
                     std::span<const StudyInfo* const> whole_studies)
    : table_(table), is_recording_(is_recording(table)) {
  Names known = case_columns();
  known.insert(known.end(), measured_columns().begin(), measured_columns().end());
  Columns results = summary_columns();
  results.insert(results.end(), {"used_impl", "energy_j"});
  if (std::ranges::any_of(table.rows, [&](auto& row) { return is_counted_row(table, row); })) {
    first_counter_result_ = results.size();
    results.insert(results.end(), {"fastest_us", "slowest_us", "missing_counters"});
  }
  for (const StudyInfo* info : whole_studies) {
    for (const FieldInfo* field : info->parameters) known.emplace_back(field->name);
    for (const std::string& column : info->results) {
      if (!contains(results, column)) results.push_back(column);
    }
  }
  if (!whole_studies.empty()) results.emplace_back("notes");
  // An input may be an earlier result, as in a sweep's output.
  const auto is_result = [](const std::string& column) {
    return column == "error" || std::ranges::any_of(studies(), [&](const StudyInfo& info) {
             return info.is_kernel && contains(info.results, column);
           });
  };
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const std::string& column = table.columns[i];
    inputs_.push_back({column, i});
    std::string title = contains(known, column) ? column : table.titles[i];
    if (contains(results, column) || is_result(column)) title = "input_" + column;
    while (contains(columns_, title) && !title.empty()) title.insert(0, "input_");
    columns_.push_back(title);
  }
  if (!overrides.hw.empty()) add_override("hw");
  for (const Assignment& given : overrides.parameters) add_override(given.name);
  for (const Assignment& given : overrides.settings) add_override(given.name);
  columns_.insert(columns_.end(), results.begin(), results.end());
  cells_.resize(columns_.size());
  storage_.resize(inputs_.size());
}

void EchoedRow::name_settings(const Overrides& overrides, const Platform& platform) {
  for (const Assignment& given : overrides.settings) {
    const auto input = std::ranges::find(inputs_, given.name, &Input::name);
    input->key = platform.key(given.name);
    const std::string title = setting_column(*input->key);
    if (const auto same = std::ranges::find(columns_, title); same != columns_.end()) {
      *same = "input_" + title;
    }
    columns_[static_cast<std::size_t>(input - inputs_.begin())] = title;
  }
}

const Cells& EchoedRow::cells(const TableRow& row, const BoundCase& bound,
                              const Prediction& prediction) {
  const Operation& operation = operation_of(bound.item);
  if (std::exchange(operation_, &operation) != &operation) {
    for (Input& input : inputs_) input.field = operation.parameters.find(input.name);
  }
  std::ranges::fill(cells_, Cell());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    std::optional<Cell> parameter;
    if (inputs_[i].name == "op"sv) parameter = operation.name;
    if (const auto* field = inputs_[i].field) {
      const Value value = field->get(bound.item);
      parameter = field->is_unset(value) ? Cell() : cell_of(*field, value, storage_[i]);
    }
    cells_[i] = echo(inputs_[i], row, *bound.platform, parameter, storage_[i]);
  }
  const std::span results = std::span(cells_).subspan(inputs_.size());
  fill_summary(results, bound.item, prediction, *bound.platform);
  results[summary_columns().size()] = prediction.lowered.impl;
  results[summary_columns().size() + 1] = joules(joules_of(prediction));
  if (const auto* launch = std::get_if<CountedKernel>(&bound.item.problem);
      launch != nullptr && first_counter_result_ > 0) {
    const std::span own = results.subspan(first_counter_result_);
    if (const auto range =
            range_of_times(bound.item, *bound.platform, prediction.estimate.seconds)) {
      own[0] = microseconds(range->fastest);
      own[1] = microseconds(range->slowest);
    }
    own[2] = missing_counters_ = join(resource_names(uncounted_resources(*launch)), " ");
  }
  if (columns_.back() == "notes")
    cells_.back() = notes_ =
        join(operation.notes(bound.item, prediction.lowered, *bound.platform), " ");
  return cells_;
}

const Cells& EchoedRow::cells(const TableRow& row, const Question& question, const Answer& answer) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Input& input = inputs_[i];
    const std::size_t place = question.info->find(input.name);
    std::optional<Cell> parameter;
    if (input.name == "op") parameter = question.info->name;
    // A path stays as the file has it, and a quantity keeps its unit.
    if (place < question.info->parameters.size() && !(input.cell && names_files(input.name))) {
      const FieldInfo& field = *question.info->parameters[place];
      const Value value = question.study->get(place);
      parameter = field.rule.unit == Dimension::none ? cell_of(field, value, storage_[i])
                                                     : storage_[i] = field.format(value);
    }
    cells_[i] = echo(input, row, *question.platform, parameter, storage_[i]);
  }
  for (std::size_t i = inputs_.size(); i < cells_.size(); ++i)
    cells_[i] = answer.rows.at(0, columns_[i]);
  cells_.back() = notes_ = join(answer.notes(), " ");
  return cells_;
}

const Cells& EchoedRow::cells(const TableRow& row) {
  std::ranges::fill(cells_, Cell());
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (inputs_[i].cell) cells_[i] = recording_cell(table_, row, i);
  }
  return cells_;
}

void EchoedRow::add_override(const std::string& name) {
  const auto found = std::ranges::find(inputs_, name, &Input::name);
  if (found != inputs_.end()) return found->cell.reset();
  inputs_.push_back({name});
  columns_.push_back(name);
}

Cell EchoedRow::echo(const Input& input, const TableRow& row, const Platform& platform,
                     const std::optional<Cell>& parameter, std::string& storage) const {
  const std::string_view text = input.cell ? std::string_view(row.cells[*input.cell]) : "";
  if (input.cell && text.empty()) return {};
  if (input.name == "hw"sv) return platform.name();
  if (input.key) {
    const Platform::Key key = platform.key(input.name);
    return cell_of(*key.field, platform.get(key), storage);
  }
  if (parameter) return *parameter;
  if (is_recording_ && input.cell) return recording_cell(table_, row, *input.cell);
  if (!input.is_measured) return text;
  const auto number =
      parse_number(at_place(input.name, [&] { return table_.plain_number(text, false); }));
  return number ? Cell(Number{*number}) : Cell(text);
}

}  // namespace warpline
