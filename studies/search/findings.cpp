#include "studies/search/findings.hpp"

#include <algorithm>
#include <deque>

#include <fmt/core.h>

#include "studies/search/lineage.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

/// The value, rounded to three digits if it is a real number.
std::string short_text(const FieldInfo& field, const Value& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr && *number != 0 ? fmt::format("{:.3g}", *number) : field.format(value);
}

std::string changes_text(const Finding& before, const Finding& after, const Findings& findings) {
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < findings.settings.size(); ++i) {
    const FieldInfo& field = *findings.settings[i].field;
    if (before.used[i] == after.used[i]) continue;
    changes.push_back(fmt::format("{} {} -> {}", field.name, short_text(field, before.used[i]),
                                  short_text(field, after.used[i])));
  }
  return join(changes, "; ");
}

/// The flags that turn the recipe into this finding.
std::string flags_of(const Finding& finding, const Findings& findings) {
  std::vector<std::string> flags;
  for (std::size_t i = 0; i < findings.settings.size(); ++i) {
    const FieldInfo& field = *findings.settings[i].field;
    if (!std::holds_alternative<Unset>(finding.settings[i]))
      flags.push_back(flag_of(field.name) + " " + field.format(finding.settings[i]));
  }
  return join(flags, " ");
}

std::string start_text(const Findings& findings) {
  const std::string flags = flags_of(findings.lineage.front(), findings);
  return join(findings.recipes) + (flags.empty() ? "" : " with " + flags);
}

std::string searched_gpus(const Findings& findings) {
  Names gpus;
  for (const BoundCase& shape : findings.shapes) {
    if (!contains(gpus, shape.platform->name())) gpus.emplace_back(shape.platform->name());
  }
  return join(gpus);
}

std::string searched_shapes(const Findings& findings) {
  return findings.shapes.size() == 1
             ? described(findings.shapes.front())
             : "The geometric mean of " + counted(std::ssize(findings.shapes), "shape");
}

/// The value that all the shapes have, if any.
template <class Get>
std::optional<Value> common(const Findings& findings, Get get) {
  const Value first = get(findings.shapes.front());
  const auto agrees = [&](const BoundCase& shape) { return get(shape) == first; };
  return std::ranges::all_of(findings.shapes, agrees) ? std::optional(first) : std::nullopt;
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

void add_inputs(Inputs& inputs, const Findings& findings) {
  const FieldInfo text{.rule = automatic()};
  const auto op = common(
      findings, [](const BoundCase& s) { return Value(std::string(operation_of(s.item).name)); });
  inputs.add("op", text, op);
  inputs.add("hw", text,
             common(findings, [](const BoundCase& s) { return Value(s.platform->name()); }));
  inputs.add("impl", text, findings.recipes.size() == 1 ? findings.recipes.front() : "");
  const auto& [item, platform, beside] = findings.shapes.front();
  for (const auto& field : operation_of(item).parameters.fields()) {
    const auto is_it = [&](const SearchedSetting& s) { return s.field->name == field.name; };
    if (!op || field.name == "impl" || std::ranges::any_of(findings.settings, is_it)) continue;
    inputs.add(field.name, field,
               common(findings, [&](const BoundCase& s) { return field.get(s.item); }));
  }
  for (const Platform::Change& change : platform->changes()) {
    const auto value = [&](const BoundCase& s) {
      return s.platform->get(s.platform->key(change.key.name));
    };
    inputs.add(setting_column(change.key), *change.key.field, common(findings, value));
  }
}

Rows rows_of_fastest(const Findings& findings, std::size_t most) {
  Inputs inputs;
  add_inputs(inputs, findings);
  Columns columns{"rank"};
  columns.insert(columns.end(), inputs.columns.begin(), inputs.columns.end());
  for (const SearchedSetting& setting : findings.settings) columns.push_back(setting.field->name);
  columns.insert(columns.end(), {"time_us", "limiter", "speedup", "validated", "energy_j"});
  Rows rows(columns);
  for (const Finding& found :
       std::span(findings.best).first(std::min(findings.best.size(), most))) {
    Cells cells{std::ssize(rows) + 1};
    cells.insert(cells.end(), inputs.cells.begin(), inputs.cells.end());
    for (std::size_t i = 0; i < found.used.size(); ++i) {
      cells.push_back(
          cell_of(*findings.settings[i].field, found.used[i], inputs.storage.emplace_back()));
    }
    cells.insert(cells.end(), {microseconds(found.seconds), name(found.shares.largest()),
                               ratio(findings.lineage.front().seconds / found.seconds), false,
                               joules(found.joules)});
    rows.add(cells);
  }
  return rows;
}

}  // namespace

Rows finding_rows(const Findings& findings) {
  return rows_of_fastest(findings, findings.best.size());
}

Rows step_rows(const Findings& findings) {
  Rows rows(words_of("step time_us gain_pct relieved limiter change energy_j validated"));
  for (std::size_t i = 0; i < findings.lineage.size(); ++i) {
    const Finding& after = findings.lineage[i];
    const Finding& before = findings.lineage[i > 0 ? i - 1 : 0];
    const std::string change = i > 0 ? changes_text(before, after, findings) : start_text(findings);
    const double gain = before.seconds / after.seconds - 1;
    const Limiter eased = relieved({.seconds = before.seconds, .shares = before.shares},
                                   {.seconds = after.seconds, .shares = after.shares});
    rows.add({static_cast<Count>(i), microseconds(after.seconds),
              i > 0 ? Cell(percent(gain)) : Cell(), gain > 0 ? Cell(name(eased)) : Cell(),
              name(after.shares.largest()), change, joules(after.joules), false});
  }
  return rows;
}

void explain_findings(const Findings& findings, Explanation& out) {
  constexpr std::size_t kMostBars = 30;
  const Finding& best = findings.best.front();
  const double recipe_seconds = findings.lineage.front().seconds;
  Columns columns{"rank"};
  for (std::size_t i = 0; i < findings.settings.size(); ++i) {
    const auto differs = [&](const Finding& other) { return other.used[i] != best.used[i]; };
    const auto& [field, in_table] = findings.settings[i];
    if ((out.for_page || in_table) && std::ranges::any_of(findings.best, differs))
      columns.push_back(field->name);
  }
  columns.insert(columns.end(), {"time_us", "limiter", "speedup"});
  const Rows differing = finding_rows(findings).select(columns);
  const Rows steps =
      step_rows(findings).select(words_of("step time_us gain_pct relieved limiter change"));
  const std::string flags = flags_of(best, findings);
  const std::string advice =
      flags.empty() ? "Nothing beats the recipe as it is."
      : best.seconds > recipe_seconds
          ? "The recipe, which your flags rule out, is faster. To run the best of these, add: " +
                flags
          : "To run the best, add: " + flags;

  out.platforms = {findings.shapes.front().platform};
  out.heading = fmt::format("{}, on {}", searched_shapes(findings), searched_gpus(findings));
  out.setup = fmt::format("Tried {}, of which {} can run.", counted(findings.tried, findings.noun),
                          findings.feasible);
  out.add("From the recipe to the best", steps);
  out.add("The best of each structure; --format csv has every setting", differing);
  out.passages.push_back({advice});

  const double speedup = recipe_seconds / best.seconds;
  const std::string gpus = file_label(searched_gpus(findings));
  out.title = fmt::format("{}. {}", findings.title, searched_shapes(findings));
  out.answer =
      flags.empty()
          ? fmt::format("On {}, no {} beats the recipe, which takes {}.", gpus, findings.noun,
                        shown_time(recipe_seconds))
          : fmt::format("On {}, the best {} takes {}, and is {:.2f}x as fast as the recipe.", gpus,
                        findings.noun, shown_time(best.seconds), speedup);
  out.figures = {{"Best time", shown_time(best.seconds), "", 1 / best.seconds},
                 {"Speed-up", fmt::format("{:.2f}x", speedup),
                  "over the recipe's " + shown_time(recipe_seconds)},
                 {"Main limit", std::string(label(best.shares.largest()))},
                 {"Tried", fmt::format("{}", findings.tried),
                  fmt::format("of which {} can run", findings.feasible)}};
  out.exhibits = {
      {"From the recipe to the best", advice, shared(steps)},
      {"Variants", "They are numbered as in the table below. Each bar names its limiter.",
       shared(rows_of_fastest(findings, kMostBars).select(columns)),
       Bars{"rank", {"time_us"}, "limiter"}},
      {"Where they differ", "", shared(differing)}};
}

}  // namespace warpline
