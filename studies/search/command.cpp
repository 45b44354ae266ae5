// `warpline search`: the fastest variants of an attention kernel.

#include <fmt/core.h>

#include "studies/commands.hpp"
#include "studies/options.hpp"
#include "studies/question.hpp"
#include "studies/search/variant_rows.hpp"
#include "studies/sweep/axis.hpp"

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

/// Moves the variant's settings out of `parameters`.
SearchSpace take_space(std::vector<Assignment>& parameters) {
  SearchSpace space;
  const auto& fields = VariantSettings::schema().fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto given = std::ranges::find(parameters, fields[i].name, &Assignment::name);
    if (given == parameters.end()) continue;
    space.restrict_to(i, values_of(fields[i], given->text, SearchSpace::kMostValues));
    parameters.erase(given);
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
                                 const Arguments& arguments, const Context& context) {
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
    at_place(table.place(row), [&] { Scorer::check(shapes.back()); });
  }
  return shapes;
}

Answer run_search(const Operation& operation, const Arguments& arguments, const Context& context) {
  const Count top = arguments.count("top", kUsualTop, between(1, 1e6));
  Overrides overrides = overrides_of(arguments);
  const SearchSpace space = take_space(overrides.parameters);
  Scorer scorer(shapes_of(operation, std::move(overrides), arguments, context));
  const SearchResult result = search_variants(scorer, space);
  if (arguments.flag("lineage")) return {lineage_rows(result, scorer)};
  return {
      .rows = variant_rows(result, scorer, top),
      .explain = [=](const Rows&, Explanation& out) { explain_search(result, scorer, top, out); },
      .evidence =
          "Measured error: none. No measurement backs a changed variant, and gains under 3% are "
          "finer than the model can resolve."};
}

}  // namespace

Command search_command() {
  Command search{"search",
                 "Find the fastest variants of an attention kernel, and the steps to the best",
                 {"search attention --hw b200 --q-len 8192 --heads 32 --head-dim 128 --causal",
                  "search attention --hw h100 --impl fa2 --q-len 1024:16384:x4 --heads 32 "
                  "--head-dim 64,128 --tile-m 128,192",
                  "search mla_decode --hw b200 --batch 64 --kv-len 8192 --heads 128"}};
  for (const std::string_view name : {"attention", "mla_decode"}) {
    const Operation& operation = operation_named(name);
    Command command = study_command(study_named(name));
    for (Option& option : command.options) option.kind = Kind::text;  // any may be a list
    command.summary =
        "Search variants. Lists or ranges of sizes make a set of shapes; a variant's setting is "
        "held to the values given";
    command.examples = search.examples;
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
  return search;
}

}  // namespace warpline
