#include "cli/views/search.hpp"

#include <algorithm>
#include <deque>

#include <fmt/core.h>

#include "cli/command_line.hpp"
#include "cli/views/answer.hpp"
#include "studies/search/lineage.hpp"

namespace warpline {
namespace {

const std::vector<Field<VariantSettings>>& settings() { return VariantSettings::schema().fields(); }

std::span<const ScoredVariant> fastest(const SearchResult& result, Count top) {
  return std::span(result.best).first(std::min(result.best.size(), static_cast<std::size_t>(top)));
}

Number speedup(const SearchResult& result, const ScoredVariant& variant) {
  return ratio(result.lineage.front().seconds / variant.seconds);
}

/// Short, and so not always exact.
std::string short_text(const FieldInfo& field, const Value& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr && *number != 0 ? fmt::format("{:.3g}", *number) : field.format(value);
}

std::string changes_text(const ScoredVariant& before, const ScoredVariant& after) {
  std::vector<std::string> changes;
  for (const auto& field : settings()) {
    const Value from = field.get(before.used);
    const Value to = field.get(after.used);
    if (from == to) continue;
    changes.push_back(
        fmt::format("{} {} -> {}", field.name, short_text(field, from), short_text(field, to)));
  }
  return join(changes, "; ");
}

/// The flags that turn the recipe into this variant.
std::string flags_of(const ScoredVariant& variant) {
  std::string flags;
  for (const auto& field : settings()) {
    const Value value = field.get(variant.settings);
    if (std::holds_alternative<Unset>(value)) continue;
    flags +=
        fmt::format("{}{} {}", flags.empty() ? "" : " ", flag_of(field.name), field.format(value));
  }
  return flags;
}

std::string start_text(const SearchResult& result, const Scorer& scorer) {
  const std::string flags = flags_of(result.lineage.front());
  return join(scorer.recipes()) + (flags.empty() ? "" : " with " + flags);
}

std::string title(const SearchResult& result, const Scorer& scorer) {
  const auto& [item, platform, beside] = scorer.shapes().front();
  Names gpus;
  for (const BoundCase& shape : scorer.shapes()) {
    if (!contains(gpus, shape.platform->name())) gpus.emplace_back(shape.platform->name());
  }
  const std::string problem =
      scorer.shapes().size() == 1
          ? operation_of(item).describe_problem(item)
          : "The geometric mean of " + counted(std::ssize(scorer.shapes()), "shape");
  std::string text = fmt::format("{}, on {}\n", problem, printable(join(gpus)));
  text += changed_hardware_lines(*platform);
  return text + fmt::format("Tried {}, of which {} can run.\n", counted(result.tried, "variant"),
                            result.feasible);
}

/// The value that all the shapes have, if any.
template <class Get>
std::optional<Value> common(const Scorer& scorer, Get get) {
  const Value first = get(scorer.shapes().front());
  const auto agrees = [&](const BoundCase& shape) { return get(shape) == first; };
  return std::ranges::all_of(scorer.shapes(), agrees) ? std::optional(first) : std::nullopt;
}

/// What was asked, as columns that `predict` reads.
struct Inputs {
  Columns columns;
  Cells cells;
  std::deque<std::string> storage;

  void add(std::string column, const FieldInfo& field, const std::optional<Value>& value) {
    columns.push_back(std::move(column));
    cells.push_back(
        value && !field.is_unset(*value) ? cell_of(field, *value, storage.emplace_back()) : Cell());
  }
};

void add_inputs(Inputs& inputs, const Scorer& scorer) {
  const FieldInfo text{.rule = automatic()};
  const auto op = common(
      scorer, [](const BoundCase& s) { return Value(std::string(operation_of(s.item).name)); });
  inputs.add("op", text, op);
  inputs.add("hw", text,
             common(scorer, [](const BoundCase& s) { return Value(s.platform->name()); }));
  inputs.add("impl", text, scorer.recipes().size() == 1 ? scorer.recipes().front() : "");
  const auto& [item, platform, beside] = scorer.shapes().front();
  for (const auto& field : operation_of(item).parameters.fields()) {
    if (!op || field.name == "impl" || VariantSettings::schema().find(field.name) != nullptr)
      continue;
    inputs.add(field.name, field,
               common(scorer, [&](const BoundCase& s) { return field.get(s.item); }));
  }
  for (const Platform::Change& change : platform->changes()) {
    const auto value = [&](const BoundCase& s) {
      return s.platform->get(s.platform->key(change.key.name));
    };
    inputs.add(setting_column(change.key), *change.key.field, common(scorer, value));
  }
}

std::string rows_with(const SearchResult& result, std::span<const ScoredVariant> variants,
                      const std::vector<const Field<VariantSettings>*>& fields,
                      const Inputs& inputs, Style style) {
  Columns columns{"rank"};
  columns.insert(columns.end(), inputs.columns.begin(), inputs.columns.end());
  for (const auto* field : fields) columns.push_back(field->name);
  columns.insert(columns.end(), {"time_us", "limiter", "speedup"});
  if (style != Style::table) columns.emplace_back("validated");
  Rows rows(style, columns);
  std::vector<std::string> storage(fields.size());
  Count rank = 0;
  for (const ScoredVariant& variant : variants) {
    Cells cells{++rank};
    cells.insert(cells.end(), inputs.cells.begin(), inputs.cells.end());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Value value = fields[i]->get(variant.used);
      cells.push_back(
          std::holds_alternative<Unset>(value) ? Cell() : cell_of(*fields[i], value, storage[i]));
    }
    cells.insert(cells.end(), {microseconds(variant.seconds), name(variant.shares.largest()),
                               speedup(result, variant)});
    if (style != Style::table) cells.emplace_back(false);
    rows.add(cells);
  }
  return rows.text();
}

}  // namespace

std::string variant_rows(const SearchResult& result, const Scorer& scorer, Count top, Style style) {
  std::vector<const Field<VariantSettings>*> fields;
  for (const auto& field : settings()) fields.push_back(&field);
  Inputs inputs;
  add_inputs(inputs, scorer);
  return rows_with(result, fastest(result, top), fields, inputs, style);
}

std::string lineage_rows(const SearchResult& result, const Scorer& scorer, Style style) {
  Rows rows(style, {"step", "time_us", "gain_pct", "relieved", "limiter", "change"});
  for (std::size_t i = 0; i < result.lineage.size(); ++i) {
    const ScoredVariant& after = result.lineage[i];
    const ScoredVariant& before = result.lineage[i > 0 ? i - 1 : 0];
    const std::string change = i > 0 ? changes_text(before, after) : start_text(result, scorer);
    const double gain = before.seconds / after.seconds - 1;
    rows.add({static_cast<Count>(i), microseconds(after.seconds),
              i > 0 ? Cell(percent(gain)) : Cell(),
              gain > 0 ? Cell(name(relieved(before, after))) : Cell(), name(after.shares.largest()),
              change});
  }
  return rows.text();
}

std::string search_for_people(const SearchResult& result, const Scorer& scorer, Count top) {
  const std::span<const ScoredVariant> variants = fastest(result, top);
  const ScoredVariant& best = variants.front();
  std::vector<const Field<VariantSettings>*> varying;
  for (const auto& field : settings()) {
    const auto differs = [&](const ScoredVariant& other) {
      return field.get(other.used) != field.get(best.used);
    };
    const bool structural = is_structural(static_cast<std::size_t>(&field - settings().data()));
    if (structural && std::ranges::any_of(variants, differs)) varying.push_back(&field);
  }
  const std::string flags = flags_of(best);
  return fmt::format(
      "{}\nFrom the recipe to the best\n{}\n"
      "The best of each structure; --format csv has every setting\n{}\n{}\n"
      "\nMeasured error: none. No measurement backs a changed variant, and gains under 3% are "
      "finer than the model can resolve.\n",
      title(result, scorer), lineage_rows(result, scorer, Style::table),
      rows_with(result, variants, varying, {}, Style::table),
      flags.empty() ? "Nothing beats the recipe as it is."
      : best.seconds > result.lineage.front().seconds
          ? "The recipe, which your flags rule out, is faster. To run the best of these, add: " +
                flags
          : "To run the best, add: " + flags);
}

}  // namespace warpline
