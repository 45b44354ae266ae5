#include "workloads/case_table.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>
#include <set>
#include <sstream>

#include <fmt/core.h>

#include "workloads/kernels/user/columns.hpp"
#include "workloads/kernels/user/constants.hpp"
#include "workloads/kernels/user/sizes.hpp"
#include "workloads/plan/operation_graph.hpp"
#include "workloads/traced_choice.hpp"

namespace warpline {
namespace {

/// Platforms kept for reuse. A file with a new GPU in every row would otherwise fill memory.
constexpr std::size_t kMostPlatforms = 256;

constexpr auto kColumnAliases =
    std::to_array<Alias>({{"gpu", "hw"}, {"data_type", "dtype"}, {"datatype", "dtype"}});

std::string parameter_text(const FieldInfo& field, const Table& table, std::string_view cell) {
  if (cell.empty() || !field.is_numeric()) return std::string(cell);
  return at_key(field.name, [&] { return table.plain_number(cell, field.kind == Kind::count); });
}

/// A cache key for the files that the case loads into its platform; empty if it loads none.
std::string recipe_files_of(const Case& item) {
  if (const auto* kernel = std::get_if<UserKernel>(&item.problem)) return constants_path(*kernel);
  return is_path(item.impl) ? fmt::format("{} {}", operation_of(item).name, item.impl) : "";
}

/// The parameters whose columns get a warning if another operation ignores them. Those of a user's
/// kernel are left out, since `file` is too common a title.
const Names& telling_parameters() {
  static const Names names = [] {
    Names all = case_columns();
    std::erase_if(all, [](auto name) { return contains(Names{"file", "toml", "sizes"}, name); });
    return all;
  }();
  return names;
}

/// Whether the last row is a spreadsheet's sum: it is labelled so, and a cell adds up its column.
bool ends_in_total(const Table& table) {
  if (table.rows.size() < 3) return false;
  const std::vector<std::string>& last = table.rows.back().cells;
  if (!contains(Names{"total", "total:", "totals", "sum", "grand total"}, lowercase(last.front())))
    return false;
  const auto number = [&](const TableRow& row, std::size_t column) {
    return parse_number(row.cells[column]).value_or(0);
  };
  for (std::size_t column = 1; column < last.size(); ++column) {
    double with_last = 0;
    for (const TableRow& row : table.rows) with_last += number(row, column);
    if (with_last > 0 && with_last == 2 * number(table.rows.back(), column)) return true;
  }
  return false;
}

}  // namespace

Names case_columns() {
  Names names{"op", "hw"};
  for (const Operation& operation : operations()) {
    for (const std::string_view name : operation.parameters.names()) {
      if (!contains(names, name)) names.push_back(name);
    }
  }
  return names;
}

void apply_column_aliases(Table& table) {
  for (const auto& [spelling, name] : kColumnAliases) {
    if (const auto found = table.find(spelling); found && !table.find(name))
      table.columns[*found] = name;
  }
}

Table parse_cases(std::string_view text, std::string source, const Names& extra) {
  Names known = case_columns();
  known.insert(known.end(), extra.begin(), extra.end());
  Table table = parse_table(text, std::move(source), known);
  apply_column_aliases(table);
  if (ends_in_total(table)) {
    throw InputError(table.place(table.rows.back()) +
                     ": this row is the total of the others, and no case; remove it");
  }
  return table;
}

Table table_of_words(const std::string& text, const Names& extra) {
  std::istringstream stream(text);
  const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
  const Operation& operation = operation_named(words.empty() ? "" : words.front());
  Names known = operation.parameters.names();
  known.insert(known.end(), extra.begin(), extra.end());
  Table table{.columns = {"op"}, .rows = {{0, {words.front()}}}};
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const std::size_t start = word->starts_with("--") ? 2 : 0;
    const std::size_t equals = word->find('=');
    const std::string name = canonical_name(word->substr(start, equals - start));
    std::string value = "true";
    if (equals != std::string::npos) {
      value = word->substr(equals + 1);
    } else if (word + 1 != words.end() && !word[1].starts_with("--") &&
               (name == "sizes" || !contains(word[1], '='))) {
      value = *++word;
    }
    table.columns.insert(table.columns.begin(), name);  // so that the last one given is found
    table.rows.front().cells.insert(table.rows.front().cells.begin(), value);
  }
  if (const auto file = table.find("file"); file && operation.name == "kernel")
    description_at(table.rows.front().cells[*file]);  // its errors come before its sizes' names
  const std::vector<std::string> sizes = size_columns(table);
  known.insert(known.end(), sizes.begin(), sizes.end());
  for (std::size_t i = table.columns.size() - 1; i-- > 0;) {
    if (!contains(known, table.columns[i]))
      throw InputError(unknown("parameter", table.columns[i], known));
  }
  return table;
}

void apply_settings(Platform& platform, const Overrides& overrides) {
  for (const Assignment& setting : overrides.settings) {
    at_place("--set", [&] { platform.set(setting.name, setting.text); });
  }
}

Names CaseReader::unread_cells(const Table& table, const TableRow& row) const {
  return unread_by(operation_for(table, row), table).warnings_for(row);
}

std::vector<std::string> CaseReader::column_warnings(const Table& table,
                                                     const Names& also_read) const {
  std::vector<std::string> warnings = misspelt_columns(table, also_read);
  OnceEach unread(table, warnings);
  for (const TableRow& row : table.rows) {
    for (const std::string_view text : at_row(table, row, [&] { return unread_cells(table, row); }))
      unread.add(row, text);
  }
  return warnings;
}

std::vector<std::string> CaseReader::suspect_columns(const Table& table) {
  return CaseReader({}).column_warnings(table);
}

const Operation& CaseReader::operation_for(const Table& table, const TableRow& row) const {
  if (const std::string_view op = cell_of(table, row, "op"); !op.empty())
    return operation_named(op);
  if (usual_ != nullptr) return *usual_;
  if (is_kernel_reference(cell_of(table, row, "file")) || !cell_of(table, row, "toml").empty() ||
      std::ranges::find(overrides_.parameters, "file", &Assignment::name) !=
          overrides_.parameters.end())
    return operation_named("kernel");
  std::vector<bool> filled(row.cells.size());
  for (std::size_t i = 0; i < filled.size(); ++i) filled[i] = !row.cells[i].empty();
  const Operation*& inferred = layout_of(table).inferred[filled];
  if (inferred != nullptr) return *inferred;
  const auto values_read = [&](const Operation& operation) {
    const auto reads = [&](const std::string& name) {
      return operation.parameters.find(name) != nullptr;
    };
    Count count = std::ranges::count_if(overrides_.parameters, reads, &Assignment::name);
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (filled[i] && reads(table.columns[i])) ++count;
    }
    return count;
  };
  inferred = &*std::ranges::max_element(operations(), {}, values_read);
  return *inferred;
}

std::string CaseReader::text_for(const FieldInfo& field, const Table& table,
                                 const TableRow& row) const {
  const auto given = std::ranges::find(overrides_.parameters, field.name, &Assignment::name);
  if (given != overrides_.parameters.end()) return given->text;
  return parameter_text(field, table, cell_of(table, row, field.name));
}

CaseReader::Layout& CaseReader::layout_of(const Table& table) const {
  if (layout_.columns != table.columns) layout_ = {table.columns, setting_columns(table)};
  return layout_;
}

const std::vector<CaseReader::Source>& CaseReader::sources_of(const Operation& operation,
                                                              const Table& table) const {
  const auto [found, is_new] = layout_of(table).sources.try_emplace(&operation);
  std::vector<Source>& sources = found->second;
  if (!is_new) return sources;
  for (const auto& field : operation.parameters.fields()) {
    const auto given = std::ranges::find(overrides_.parameters, field.name, &Assignment::name);
    if (given != overrides_.parameters.end()) {
      sources.push_back({&field, given->text});
    } else if (const auto column = table.find(field.name)) {
      sources.push_back({&field, std::nullopt, *column});
    }
  }
  return sources;
}

const UnreadCells& CaseReader::unread_by(const Operation& operation, const Table& table) const {
  std::vector<std::string> sizes;  // the consumer refers to these names
  return unread_columns(operation.name, table, [&] {
    RowConsumer consumer{
        operation.name, operation.parameters.names(), {"beside", kChosenOn}, telling_parameters()};
    if (operation.name == "kernel") sizes = size_columns(table);
    consumer.parameters.insert(consumer.parameters.end(), sizes.begin(), sizes.end());
    return consumer;
  });
}

Case CaseReader::read_case(const Table& table, const TableRow& row) const {
  const Operation& operation = operation_for(table, row);
  Case item = operation.blank;
  auto* const kernel = std::get_if<UserKernel>(&item.problem);
  for (const auto& [field, flag, column] : sources_of(operation, table)) {
    const std::string text = flag ? *flag : parameter_text(*field, table, row.cells[column]);
    if (kernel != nullptr && !flag && field->name == "file") {
      load_kernel_file(*kernel, text, std::filesystem::path(table.source).parent_path());
    } else if (!text.empty()) {
      field->set(item, field->parse(text));
    }
  }
  if (kernel != nullptr) read_size_cells(*kernel, table, row, overrides_.parameters);
  item.is_partly_read = !unread_by(operation, table).warnings_for(row).empty();
  return item;
}

std::optional<Case> read_beside(const Table& table, const TableRow& row) {
  const std::string text(cell_of(table, row, "beside"));
  if (text.empty()) return std::nullopt;
  return at_place("beside", [&] {
    const Table words = table_of_words(text);
    return CaseReader({}).read_case(words, words.rows.front());
  });
}

Prediction predict_on(const Platform& platform, const BoundCase& bound) {
  Prediction prediction = predict(bound.item, platform);
  if (!bound.beside) return prediction;
  const OperationGraph pair{{"the case", bound.item},
                            {.name = "beside", .item = *bound.beside, .stream = 1}};
  const Timeline timeline = predict(pair, platform, bound.item.run).timeline;
  prediction.estimate.seconds = timeline.seconds;
  prediction.estimate.joules = timeline.joules;
  prediction.lowered.regime = "beside";
  prediction.lowered.plain = false;
  return prediction;
}

/// A --set value wins over the cell, and its factor applies to the GPU's own value.
void CaseReader::apply_cells(Platform& platform, const Table& table, const TableRow& row) const {
  const auto apply = [&](bool last) {
    for (const SettingColumn& column : layout_.settings) {
      const std::string& title = table.columns[column.place];
      const auto overrides_it = [&](const Assignment& given) {
        const Platform::Key key = at_place("--set", [&] { return platform.key(given.name); });
        return title == key.name || title == setting_column(key);
      };
      if (!row.cells[column.place].empty() && (title == kSetLast) == last &&
          std::ranges::none_of(overrides_.settings, overrides_it))
        column.apply(table, row, platform);
    }
  };
  apply(false);
  apply_settings(platform, overrides_);
  apply(true);
}

std::shared_ptr<Platform> CaseReader::platform_for(const Table& table, const TableRow& row,
                                                   const std::string& files,
                                                   const std::function<void(Platform&)>& prepare) {
  const std::string hw(overrides_.hw.empty() ? cell_of(table, row, "hw") : overrides_.hw);
  if (hw.empty()) throw InputError("hw is missing: add an hw column, or give --hw", "hw");
  const auto load = [&]() -> std::shared_ptr<Platform>& {
    std::shared_ptr<Platform>& base = platforms_[hw];
    if (!base) base = std::make_shared<Platform>(*shared_platform(hw));
    if (files.empty()) return base;
    // Two files may share a name in keys, so each has a platform of its own.
    std::shared_ptr<Platform>& own = platforms_[fmt::format("{}\r{}", hw, files)];
    if (!own) own = std::make_shared<Platform>(*base);
    prepare(*own);
    return own;
  };

  std::string identity;
  for (const SettingColumn& column : layout_of(table).settings) {
    if (const std::string& cell = row.cells[column.place]; !cell.empty())
      identity.append(table.columns[column.place]).append("=").append(cell).append("\n");
  }
  if (identity.empty() && overrides_.settings.empty()) return load();

  identity.append(hw).append("\n").append(files);
  if (platforms_.size() > kMostPlatforms) platforms_.clear();
  if (const auto found = platforms_.find(identity); found != platforms_.end()) return found->second;
  auto platform = std::make_shared<Platform>(*load());
  apply_cells(*platform, table, row);
  return platforms_[std::move(identity)] = std::move(platform);
}

void CaseReader::forget_files() {
  std::erase_if(platforms_,
                [](const auto& entry) { return !entry.second || entry.second->uses_files(); });
}

BoundCase CaseReader::read(const Table& table, const TableRow& row) {
  return at_row(table, row, [&] {
    BoundCase bound{read_case(table, row)};
    const Case& item = bound.item;
    const Operation& operation = operation_of(item);
    bound.platform = platform_for(table, row, recipe_files_of(item),
                                  [&](Platform& platform) { operation.prepare(item, platform); });
    bound.beside = read_beside(table, row);
    if (const std::string_view gpu = cell_of(table, row, kChosenOn); !gpu.empty())
      choose_again_if_needed(bound, gpu, overrides_);
    return bound;
  });
}

}  // namespace warpline
