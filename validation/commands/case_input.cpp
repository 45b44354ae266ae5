#include "validation/commands/case_input.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "studies/json_cases.hpp"
#include "studies/options.hpp"
#include "studies/question.hpp"
#include "validation/counted_rows.hpp"
#include "validation/import/nccl_run.hpp"
#include "validation/import/profile_file.hpp"
#include "validation/sass/listing.hpp"
#include "validation/time_column.hpp"

namespace warpline {
namespace {

namespace fs = std::filesystem;

/// Files are named after their operation, as gemm.csv and attention_decode.csv are.
std::vector<std::string> files_in(const fs::path& folder) {
  std::vector<std::string> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const auto names_it = [&](const Operation& op) { return name.starts_with(op.name); };
    if (name.ends_with(".csv") && std::ranges::any_of(operations(), names_it)) {
      files.push_back(entry.path());
    }
  }
  if (files.empty()) {
    throw InputError(fmt::format("'{}' holds no CSV named after an operation, such as {}.csv",
                                 folder.string(), operations().front().name));
  }
  std::ranges::sort(files);
  return files;
}

/// The value of --kind: a collective that is modelled, or any other nccl-tests program.
std::string kind_of(const Arguments& arguments) {
  const NcclProgram* program =
      find_nccl_program(canonical_name(arguments.find("kind").value_or("")));
  if (program != nullptr && program->kind.empty()) return std::string(program->name);
  const FieldInfo& field = Collective::schema().at("kind");
  const std::optional<Value> kind = arguments.parse(field);
  return kind ? field.format(*kind) : "";
}

/// Drops rows with a duration of zero, which a coarse profiler clock can give. Their relative error
/// would be undefined.
void drop_instant_cases(Table& table, const Context& context) {
  if (!is_recording(table)) return;
  const auto dropped = std::erase_if(table.rows, [&](const TableRow& row) {
    return !is_unmatched(table, row) && parse_number(cell_of(table, row, "measured_us")) == 0.0;
  });
  if (dropped > 0) {
    context.warn(fmt::format("{}: left out {} with a duration of zero", table.source,
                             counted(static_cast<Count>(dropped), "row")));
  }
}

/// Records what the tables held, to explain the error if no usable row is left.
struct RowsSeen {
  bool has_cases = false;
  bool has_unmatched = false;
  bool has_other_gpus = false;

  void add(const Table& table, const std::string& hw) {
    for (const TableRow& row : table.rows) {
      const bool is_case = !is_unmatched(table, row);
      const std::string_view gpu = cell_of(table, row, "hw");
      (is_case ? has_cases : has_unmatched) = true;
      has_other_gpus = has_other_gpus || (is_case && !gpu.empty() && gpu != hw);
    }
  }

  [[nodiscard]] std::string cause(const std::string& hw) const {
    if (has_unmatched && !has_cases) return std::string(kNoCaseMatches);
    return has_other_gpus && !hw.empty() ? "no measured rows for hw '" + hw + "'"
                                         : "no measured rows";
  }
};

/// Throws an InputError that names a case's device, if it is no built-in GPU.
void require_known_devices(const Table& table) {
  for (const TableRow& row : table.rows) {
    const std::string_view device = cell_of(table, row, "device");
    if (is_unmatched(table, row) || device.empty() || !cell_of(table, row, "hw").empty()) continue;
    throw InputError(fmt::format(
        "{}: hw is missing, as its device '{}' is no built-in GPU: give --hw {} or a TOML file",
        table.source, device, join(gpu_shelf().names())));
  }
}

/// Numeric columns that a file of cases may have besides the kernels' parameters. The parser uses
/// their values to detect the file's decimal mark.
Names other_known_columns() {
  Names names = measured_columns();
  names.insert(names.end(), {kRateColumn, "weight"});
  for (const StudyInfo& info : studies()) {
    for (const FieldInfo* field : info.parameters) {
      const bool is_new = !info.is_kernel && field->is_numeric() && !contains(names, field->name);
      if (is_new && !contains(case_columns(), field->name)) names.emplace_back(field->name);
    }
  }
  return names;
}

/// --kernel and the parameters' flags, as a table of one case.
Table case_in_flags(const Arguments& arguments, const std::string& kernel) {
  Table table{.rows = {{}}};
  set_cell(table, table.rows.front(), {"kernel", kernel});
  for (const Assignment& given : overrides_of(arguments).parameters)
    set_cell(table, table.rows.front(), given);
  return table;
}

}  // namespace

void add_attach_options(Command& command) {
  command.options.push_back(
      {"cases", "a CSV of cases; each applies to the kernels whose names contain its kernel cell",
       "FILE", Arity::value, "Profiles"});
  command.options.push_back(
      {"kernel", "apply the shape flags, such as --m, to the kernels whose names contain TEXT",
       "TEXT", Arity::value, "Profiles"});
}

void add_kernel_options(Command& command) {
  for (const StudyInfo& info : studies()) {
    if (info.is_kernel) add_parameter_options(command, info);
  }
}

void add_measurement_options(Command& command, std::string help) {
  command.options.push_back({"files", std::move(help), "FILE", Arity::positionals});
  add_hardware_options(command, "; takes only the rows measured on it, or on the GPU it inherits");
  add_attach_options(command);
  add_kernel_options(command);
}

CaseInput::CaseInput(const std::string& path, const Context& context, std::string taken)
    : context_(context), name_(input_name(path)) {
  if (path != "-") file_ = open_input(path);
  at_place(name_, [&] { source_.emplace(path == "-" ? context.in : file_, std::move(taken)); });
  if (is_sass(source_->head())) {
    throw InputError(fmt::format(
        "{}: this is SASS, which has no sizes or times. 'warpline sass {} -o kernel.toml' writes "
        "it as a file for 'warpline kernel --file'",
        name_, path));
  }
}

bool CaseInput::is_profile() const {
  return at_place(name_, [&] { return warpline::is_profile(source_->head()); }) ||
         (is_long_log(source_->head()) && !is_json_lines());
}

bool CaseInput::is_recording() const {
  const std::string_view head = source_->head();
  const std::string titles = lowercase(head.substr(0, head.find('\n')));
  return titles.find("launches") != std::string::npos &&
         titles.find("measured_us") != std::string::npos;
}

bool CaseInput::is_json_lines() const {
  return warpline::is_json_lines(ascii_in(source_->head().substr(0, kMebibyte)));
}

std::string CaseInput::text() {
  std::error_code has_no_size;  // set for a pipe, for example
  if (file_.is_open() && fs::file_size(name_, has_no_size) > kLongestText && !has_no_size)
    throw InputError(name_ + ": it is over the limit of 1 GiB");
  return at_place(name_, [&] { return source_->text(); });
}

Table CaseInput::profile(const Arguments& arguments) {
  const std::string kind = kind_of(arguments);
  const Count gpus = arguments.count("gpus", 0, Collective::schema().at("gpus").rule);
  const Recording recording =
      at_place(name_, [&] { return read_profile(*source_, kind, gpus, wants_step_); });
  if (wants_step_) context_.step = recording.step;
  for (const std::string& warning : recording.warnings) context_.warn(name_ + ": " + warning);
  Table table = table_of(recording, name_);
  if (const Names devices = devices_in(table); devices.size() > 1)
    context_.warn(fmt::format("{}: its rows come from unlike GPUs: {}", name_, join(devices)));
  attach(table, arguments);
  return table;
}

Table CaseInput::table(const Arguments& arguments) {
  Table read = rows(arguments);
  const auto is_counted = [&](const TableRow& row) { return is_counted_row(read, row); };
  if (warpline::is_recording(read) && std::ranges::any_of(read.rows, is_counted))
    context_.warn_of(counter_warnings(read, overrides_for(read, arguments)));
  return read;
}

Table CaseInput::rows(const Arguments& arguments) {
  if (is_profile()) return profile(arguments);
  Table table = is_json_lines() ? parse_json_lines(text(), name_)
                                : parse_cases(text(), name_, other_known_columns());
  attach(table, arguments);
  return table;
}

Table CaseInput::table_with_step(const Arguments& arguments) {
  wants_step_ = true;
  return table(arguments);
}

void CaseInput::attach(Table& table, const Arguments& arguments) const {
  std::vector<Table> all;
  if (const auto path = arguments.find("cases"))
    all.push_back(parse_cases(read_text(*path, kLongestDescription), *path, {"kernel", "grid"}));
  if (const auto kernel = arguments.find("kernel"))
    all.push_back(case_in_flags(arguments, *kernel));
  for (const Table& cases : all) {
    if (!warpline::is_recording(table))
      throw InputError(name_ +
                       ": --cases and --kernel are for profiles, and this is a file of cases");
    for (const std::string& warning : attach_cases(table, cases)) context_.warn(warning);
  }
}

Overrides overrides_for(const Table& table, const Arguments& arguments) {
  Overrides overrides = overrides_of(arguments);
  if (!is_recording(table)) return overrides;
  if (arguments.find("kernel")) overrides.parameters.clear();
  default_to_profiled_gpu(table, overrides);
  if (overrides.hw.empty()) require_known_devices(table);
  std::erase_if(overrides.parameters, [](const Assignment& given) { return given.name == "kind"; });
  return overrides;
}

std::vector<Measurement> load_measurements(const std::vector<std::string>& paths,
                                           const Arguments& arguments, const Context& context) {
  const std::string hw = arguments.find("hw").value_or("");
  Measurements measurements;
  RowsSeen seen{.has_other_gpus = paths.empty()};
  if (paths.empty()) measurements = published_figures(overrides_of(arguments));
  for (const std::string& path : paths) {
    std::error_code ignored;
    for (const auto& file : fs::is_directory(path, ignored) ? files_in(path) : std::vector{path}) {
      Table table = CaseInput(file, context).rows(arguments);
      unmatch_counted_rows(table);
      seen.add(table, hw);
      drop_instant_cases(table, context);
      read_measurements(table, overrides_for(table, arguments), measurements);
    }
  }
  for (const std::string& warning : measurements.warnings) context.warn(warning);
  if (measurements.rows.empty()) {
    throw InputError(fmt::format("{}: {}", paths.empty() ? "the published figures" : join(paths),
                                 seen.cause(hw)));
  }
  return std::move(measurements.rows);
}

}  // namespace warpline
