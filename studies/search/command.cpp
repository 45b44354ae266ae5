// `warpline search`: the fastest variants of an attention kernel, mappings of a GEMM, or layouts of
// a training job.

#include <fmt/core.h>

#include "studies/commands.hpp"
#include "studies/options.hpp"
#include "studies/question.hpp"
#include "studies/search/gemm_search.hpp"
#include "studies/search/variant_findings.hpp"
#include "studies/sweep/axis.hpp"
#include "studies/training/search_command.hpp"

namespace warpline {
namespace {

constexpr Count kUsualTop = 10;
constexpr Count kMostShapes = 4096;

std::vector<Value> values_of(const FieldInfo& field, std::string_view text, Count most) {
  const Axis axis(field, text, &FieldInfo::parse);
  if (axis.size() > most) {
    throw InputError(fmt::format("{} '{}' has {} values, and a search takes at most {}", field.name,
                                 text, axis.size(), most));
  }
  std::vector<Value> values;
  for (Count i = 0; i < axis.size(); ++i) {
    values.push_back(axis.at(i));
    if (const std::string reason = axis.check(values.back()); !reason.empty()) {
      throw InputError(reason);
    }
  }
  return values;
}

/// Moves the setting's values out of `parameters`; there are none if it is not given.
std::vector<Value> take_values(std::vector<Assignment>& parameters, const FieldInfo& field) {
  const auto given = std::ranges::find(parameters, field.name, &Assignment::name);
  if (given == parameters.end()) return {};
  std::vector<Value> values = values_of(field, given->text, SearchSpace::kMostValues);
  parameters.erase(given);
  return values;
}

SearchSpace take_variant_space(std::vector<Assignment>& parameters) {
  SearchSpace space;
  const auto& fields = VariantSettings::schema().fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (auto values = take_values(parameters, fields[i]); !values.empty())
      space.restrict_to(i, std::move(values));
  }
  return space;
}

GemmSpace take_gemm_space(std::vector<Assignment>& parameters) {
  GemmSpace space;
  for (std::size_t i = 0; i < space.size(); ++i) {
    for (const Value& value : take_values(parameters, Gemm::schema().at(kGemmSettings[i]))) {
      const Count setting =
          i == kStreamSetting ? static_cast<Count>(std::get<bool>(value)) : std::get<Count>(value);
      const bool is_automatic = setting == 0 && i != kStreamSetting;
      if (!is_automatic && !contains(space[i], setting)) space[i].push_back(setting);
    }
  }
  return space;
}

/// A row for each combination of the flags' values.
Table table_of(const Operation& operation, const std::vector<Assignment>& parameters) {
  Table table{.rows = {{}}};
  for (const auto& [name, text] : parameters) {
    const FieldInfo& field = operation.parameters.at(name);
    const std::vector<Value> values = values_of(field, text, kMostShapes);
    if (name == "impl" && values.size() > 1) {
      throw InputError(
          fmt::format("impl '{}' is a list, and a search starts from one recipe", text));
    }
    if (std::ssize(table.rows) * std::ssize(values) > kMostShapes) {
      throw InputError(fmt::format("with {} '{}' there are over {} shapes, the most a search takes",
                                   name, text, kMostShapes));
    }
    std::vector<TableRow> rows;
    for (const TableRow& row : table.rows) {
      for (const Value& value : values) rows.emplace_back(row).cells.push_back(field.format(value));
    }
    table.columns.push_back(name);
    table.rows = std::move(rows);
  }
  return table;
}

std::vector<BoundCase> shapes_of(const Operation& operation, Overrides overrides,
                                 const Arguments& arguments, const Context& context,
                                 void (*check)(const BoundCase&)) {
  Table table;
  if (const std::optional<std::string> path = arguments.find("cases")) {
    table = parse_cases(read_input(*path, context), input_name(*path));
    context.warn_of(CaseReader::suspect_columns(table));
    if (table.rows.empty()) throw InputError(table.source + ": there is a header and no cases");
  } else {
    if (overrides.hw.empty()) refuse_missing_hw();
    table = table_of(operation, std::exchange(overrides.parameters, {}));
  }
  CaseReader reader(std::move(overrides), &operation);
  std::vector<BoundCase> shapes;
  for (const TableRow& row : table.rows) {
    shapes.push_back(reader.read(table, row));
    at_place(table.place(row), [&] { check(shapes.back()); });
  }
  return shapes;
}

Findings find_best(const Operation& operation, const Arguments& arguments, const Context& context) {
  const Count top = arguments.count("top", kUsualTop, between(1, 1e6));
  Overrides overrides = overrides_of(arguments);
  if (operation.name == "gemm") {
    const GemmSpace space = take_gemm_space(overrides.parameters);
    return search_gemm(
        shapes_of(operation, std::move(overrides), arguments, context, check_gemm_shape), space,
        top);
  }
  const SearchSpace space = take_variant_space(overrides.parameters);
  Scorer scorer(shapes_of(operation, std::move(overrides), arguments, context, Scorer::check));
  return variant_findings(search_variants(scorer, space), scorer, top);
}

Answer run_search(const Operation& operation, const Arguments& arguments, const Context& context) {
  const Findings findings = find_best(operation, arguments, context);
  if (arguments.flag("lineage")) return {step_rows(findings)};
  return {.rows = finding_rows(findings),
          .explain = [=](const Rows&, Explanation& out) { explain_findings(findings, out); },
          .evidence = fmt::format(
              "Measured error: none. No measurement backs a changed {}, and gains under 3% are "
              "finer than the model can resolve.",
              findings.noun)};
}

}  // namespace

Command search_command() {
  Command search{"search",
                 "Find the fastest variants of an attention kernel or a GEMM, or the fastest "
                 "layouts of a training job",
                 {"search attention --hw b200 --q-len 8192 --heads 32 --head-dim 128 --causal",
                  "search attention --hw h100 --impl fa2 --q-len 1024:16384:x4 --heads 32 "
                  "--head-dim 64,128 --tile-m 128,192",
                  "search mla_decode --hw b200 --batch 64 --kv-len 8192 --heads 128",
                  "search gemm --hw h100 --m 512 --n 7168 --k 16384 --dtype bf16",
                  "search gemm --hw b200 --m 64:4096:x4 --n 8192 --k 8192 --stream-k false"}};
  for (const std::string_view name : {"attention", "mla_decode", "gemm"}) {
    const Operation& operation = operation_named(name);
    Command command = study_command(study_named(name));
    for (Option& option : command.options) option.kind = Kind::text;  // any may be a list
    command.summary =
        "Search variants. Lists or ranges of sizes make a set of shapes; a variant's setting is "
        "held to the values given";
    command.examples = search.examples;
    std::erase_if(command.examples, [&](const std::string& words) {
      return words.starts_with("search gemm") != (name == "gemm");
    });
    command.options.insert(
        command.options.end(),
        {{"cases", "the shapes, as a CSV file of cases; - for standard input", "FILE"},
         {"top", fmt::format("variants to show (default {})", kUsualTop), "N"},
         {"lineage", "print only the steps from the recipe to the best", "", Arity::flag,
          "Output"}});
    command.run = [&operation](const Arguments& arguments, const Context& context) {
      return run_search(operation, arguments, context);
    };
    search.children.push_back(std::move(command));
  }
  search.children.push_back(search_train_command());
  search.examples.push_back(search.children.back().examples.front());
  return search;
}

}  // namespace warpline
