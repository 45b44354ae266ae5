#include "studies/search/variant_rows.hpp"

#include <algorithm>
#include <deque>

#include <fmt/core.h>

#include "studies/search/lineage.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

const std::vector<Field<VariantSettings>>& settings() { return VariantSettings::schema().fields(); }

std::span<const ScoredVariant> fastest(const SearchResult& result, Count top) {
  return std::span(result.best).first(std::min(result.best.size(), static_cast<std::size_t>(top)));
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

std::string heading_of(const Scorer& scorer) {
  Names gpus;
  for (const BoundCase& shape : scorer.shapes()) {
    if (!contains(gpus, shape.platform->name())) gpus.emplace_back(shape.platform->name());
  }
  return fmt::format("{}, on {}",
                     scorer.shapes().size() == 1
                         ? described(scorer.shapes().front())
                         : "The geometric mean of " + counted(std::ssize(scorer.shapes()), "shape"),
                     join(gpus));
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

}  // namespace

Rows variant_rows(const SearchResult& result, const Scorer& scorer, Count top) {
  Inputs inputs;
  add_inputs(inputs, scorer);
  Columns columns{"rank"};
  columns.insert(columns.end(), inputs.columns.begin(), inputs.columns.end());
  for (const auto& field : settings()) columns.push_back(field.name);
  columns.insert(columns.end(), {"time_us", "limiter", "speedup", "validated", "energy_j"});
  Rows rows(columns);
  for (const ScoredVariant& variant : fastest(result, top)) {
    Cells cells{std::ssize(rows) + 1};
    cells.insert(cells.end(), inputs.cells.begin(), inputs.cells.end());
    for (const auto& field : settings())
      cells.push_back(cell_of(field, field.get(variant.used), inputs.storage.emplace_back()));
    cells.insert(cells.end(), {microseconds(variant.seconds), name(variant.shares.largest()),
                               ratio(result.lineage.front().seconds / variant.seconds), false,
                               joules(variant.joules)});
    rows.add(cells);
  }
  return rows;
}

Rows lineage_rows(const SearchResult& result, const Scorer& scorer) {
  Rows rows(words_of("step time_us gain_pct relieved limiter change energy_j validated"));
  for (std::size_t i = 0; i < result.lineage.size(); ++i) {
    const ScoredVariant& after = result.lineage[i];
    const ScoredVariant& before = result.lineage[i > 0 ? i - 1 : 0];
    const std::string change = i > 0 ? changes_text(before, after) : start_text(result, scorer);
    const double gain = before.seconds / after.seconds - 1;
    rows.add({static_cast<Count>(i), microseconds(after.seconds),
              i > 0 ? Cell(percent(gain)) : Cell(),
              gain > 0 ? Cell(name(relieved(before, after))) : Cell(), name(after.shares.largest()),
              change, joules(after.joules), false});
  }
  return rows;
}

void explain_search(const SearchResult& result, const Scorer& scorer, Count top, Explanation& out) {
  constexpr Count kMostBars = 30;
  const std::span<const ScoredVariant> variants = fastest(result, top);
  const ScoredVariant& best = variants.front();
  Columns columns{"rank"};
  for (std::size_t i = 0; i < settings().size(); ++i) {
    const auto differs = [&](const ScoredVariant& other) {
      return other.used.get(i) != best.used.get(i);
    };
    if ((out.for_page || is_structural(i)) && std::ranges::any_of(variants, differs))
      columns.push_back(settings()[i].name);
  }
  columns.insert(columns.end(), {"time_us", "limiter", "speedup"});
  const Rows differing = variant_rows(result, scorer, top).select(columns);
  const Rows steps = lineage_rows(result, scorer)
                         .select(words_of("step time_us gain_pct relieved limiter change"));
  const std::string flags = flags_of(best);
  const std::string advice =
      flags.empty() ? "Nothing beats the recipe as it is."
      : best.seconds > result.lineage.front().seconds
          ? "The recipe, which your flags rule out, is faster. To run the best of these, add: " +
                flags
          : "To run the best, add: " + flags;

  out.platforms = {scorer.shapes().front().platform};
  out.heading = heading_of(scorer);
  out.setup = fmt::format("Tried {}, of which {} can run.", counted(result.tried, "variant"),
                          result.feasible);
  out.add("From the recipe to the best", steps);
  out.add("The best of each structure; --format csv has every setting", differing);
  out.passages.push_back({advice});

  out.title = "The fastest variants of attention";
  out.summary = {
      fmt::format(
          "{}: the best variant takes {}, and is {:.2f}x as fast as the recipe. Its limiter is {}.",
          out.heading, shown_time(best.seconds), result.lineage.front().seconds / best.seconds,
          name(best.shares.largest())),
      advice};
  out.exhibits = {{"From the recipe to the best", "", shared(steps)},
                  {"Variants", "Each bar names its limiter.",
                   shared(variant_rows(result, scorer, std::min(top, kMostBars)).select(columns)),
                   Bars{"rank", {"time_us"}, "limiter"}},
                  {"Where they differ", "", shared(differing)}};
}

}  // namespace warpline
