#include "studies/compare/compare.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/workers.hpp"
#include "studies/compare/explain.hpp"
#include "studies/compare/result_rows.hpp"
#include "studies/compare/sentences.hpp"
#include "studies/options.hpp"

namespace warpline::comparison {
namespace {

constexpr Count kUsualSampleSize = 1000;

/// What the shell offers after --try: each GPU, and each design value.
const Names& change_starts() {
  static const Sentences keys = [] {
    Sentences texts;
    for (const DesignValue& value : design_values()) texts.push_back(std::string(value.key) + '=');
    return texts;
  }();
  static const Names starts = [] {
    Names names = gpu_shelf().names();
    names.insert(names.end(), keys.begin(), keys.end());
    return names;
  }();
  return starts;
}

std::string gpu_of_rows(const Table& table) {
  Names gpus;
  for (const TableRow& row : table.rows) {
    const std::string_view cell = cell_of(table, row, "hw");
    const std::string_view builtin = cell.empty() ? cell : gpu_shelf().builtin_name(cell);
    const std::string_view gpu = builtin.empty() ? cell : builtin;
    if (!gpu.empty() && !contains(gpus, gpu)) gpus.push_back(gpu);
    if (gpus.size() < 2) continue;
    throw InputError(fmt::format("{}: hw is '{}' and an earlier row's is '{}'; give the base with "
                                 "--hw",
                                 table.place(row), gpus[1], gpus[0]),
                     "hw");
  }
  if (gpus.empty()) refuse_missing_hw();
  return std::string(gpus.front());
}

void settle_base_gpu(const Table& table, Overrides& overrides) {
  if (overrides.hw.empty()) overrides.hw = gpu_of_rows(table);
  std::error_code ignored;
  if (!contains(overrides.hw, ',') || std::filesystem::exists(overrides.hw, ignored)) return;
  throw InputError(
      fmt::format("hw is '{}', and the base is one GPU; give each other one with --try",
                  overrides.hw),
      "hw");
}

Sentences column_warnings(const Table& table, bool is_priced) {
  Sentences warnings;
  const auto warn = [&](const std::string& column, std::string_view what) {
    warnings.push_back(fmt::format("{}: the column '{}' {}", table.source, column, what));
  };
  for (const std::string& column : table.columns) {
    if (is_setting(column)) {
      warn(column, "changes its row's GPU on the base and on every candidate");
    } else if (column == "price" && !is_priced) {
      warn(column, "is not used, as a price belongs to a GPU; give --price");
    } else if (!table.find("weight") && !column.starts_with("weight_") &&
               (!nearest(column, Names{"weight"}).empty() ||
                contains(Names{"count", "calls", "frequency", "repeats", "occurrences", "share"},
                         column))) {
      warn(column, "is not used; did you mean 'weight'?");
    }
  }
  return warnings;
}

/// Warnings of contradictory hardware values. Those of the base are not repeated for a candidate.
Sentences contradictions_in(std::span<const Candidate> candidates) {
  const Sentences of_base = check_hardware(*candidates.front().platform);
  Sentences warnings = of_base;
  for (const Candidate& candidate : candidates.subspan(1)) {
    for (const std::string& text : check_hardware(*candidate.platform)) {
      if (!contains(of_base, text))
        warnings.push_back(fmt::format("on {}: {}", candidate.name, text));
    }
  }
  return warnings;
}

struct Findings {
  Comparison comparison;
  std::vector<Sensitivity> rankings;  ///< they point into the comparison
  std::size_t sample_size = 0;
  Count threads = 1;
  bool per_item = false;

  /// The ranking is empty if the trial has no total.
  [[nodiscard]] Sensitivity rank(const Trial& trial, const Workers& workers) const {
    if (!trial.total.error.empty()) return {&trial};
    return sensitivity_of(comparison.mix, trial, sample_size, workers);
  }

  [[nodiscard]] Sentences notes() const {
    Sentences all;
    if (!rankings.empty()) all.push_back(sample_sentence(rankings.front()));
    append(all, comparison_notes(comparison));
    std::erase(all, "");
    return all;
  }

  /// A page always has the base's tornado chart.
  void explain(Explanation& out) const {
    if (!out.for_page) return explain_as_text(comparison, rankings, per_item, out);
    if (!rankings.empty()) return explain_as_page(comparison, rankings, out);
    explain_as_page(comparison, std::array{rank(comparison.base(), {threads})}, out);
  }
};

Answer answer_of(const std::shared_ptr<const Findings>& findings, Context::Reader reader) {
  const auto& [comparison, rankings, sample_size, threads, per_item] = *findings;
  Answer answer{
      .rows = !rankings.empty() ? sensitivity_rows(comparison.mix, rankings)
              : per_item        ? item_rows(comparison)
                                : candidate_rows(comparison),
      .explain = [findings](const Rows&, Explanation& out) { findings->explain(out); },
      .notes =
          [findings, reader] {
            Sentences notes = findings->notes();
            const std::string left_out = unmodelled_sentence(findings->comparison.mix);
            if (!left_out.empty() && reader != Context::Reader::page)  // its summary says so
              notes.insert(notes.begin(), left_out);
            return notes;
          },
      .announces_notes = true,
      .evidence = comparison_evidence(comparison, !rankings.empty())};
  answer.details = [findings, notes = answer.notes, evidence = answer.evidence](const Rows&) {
    const Comparison& compared = findings->comparison;
    Details details{Rows(words_of("file hw evidence")),
                    {{"candidates", candidate_rows(compared)}, {"items", item_rows(compared)}}};
    details.members.add(
        {compared.mix.table->source, compared.base().candidate.platform->name(), evidence});
    if (!findings->rankings.empty())
      details.lists.emplace_back("sensitivity", sensitivity_rows(compared.mix, findings->rankings));
    Rows texts({"text"});
    for (const std::string& note : notes()) texts.add({note});
    details.lists.emplace_back("notes", texts);
    return details;
  };
  return answer;
}

}  // namespace

void add_compare_options(Command& command) {
  const std::string group = "Comparison";
  command.options.insert(
      command.options.end(),
      {{"try",
        "a candidate; repeatable. It is hw=b200, a hardware file, dram.bandwidth=2x, a parameter "
        "such as dtype=fp8, price=4 or name=LABEL, or several with ; between them",
        "CHANGE", Arity::values, group, 0, change_starts()},
       {"price",
        "cost of an hour of the base GPU, in any currency",
        "N",
        Arity::value,
        group,
        0,
        {},
        Kind::quantity},
       {"sensitivity", "rank the hardware values by the speed that a tenth better would gain", "",
        Arity::flag, group},
       {"per_item", "a row for each item on each candidate, in place of the totals", "",
        Arity::flag, group},
       {"sample_size",
        fmt::format("most distinct items that the ranking solves; from more, it takes a sample by "
                    "time (default {})",
                    kUsualSampleSize),
        "N",
        Arity::value,
        group,
        0,
        {},
        Kind::count},
       {"jobs", "threads (default: all cores)", "N", Arity::value, group, 0, {}, Kind::count}});
}

Answer compare(std::shared_ptr<const Table> table, std::span<const ProfiledRow> profile,
               Overrides overrides, const Arguments& arguments, const Context& context) {
  const bool ranks = arguments.flag("sensitivity");
  const auto findings = std::make_shared<Findings>();
  findings->per_item = arguments.flag("per_item");
  findings->sample_size =
      as_size(arguments.count("sample_size", kUsualSampleSize, between(1, 1e9)));
  findings->threads = arguments.count("jobs", usual_threads(), between(1, 1024));
  if (ranks && findings->per_item)
    throw InputError("per_item and sensitivity each choose the rows; give one of them", "per_item");

  settle_base_gpu(*table, overrides);
  std::erase_if(overrides.parameters,
                [](const Assignment& given) { return given.name == "price"; });
  std::vector<Candidate> candidates{
      base_candidate(overrides, arguments.find("price").value_or(""))};
  Mix mix = mix_of(std::move(table), profile, overrides);
  for (const Assignment& given : overrides.parameters) check_parameter(given, mix);
  for (const std::string& change : arguments.all("try"))
    candidates.push_back(candidate_of(change, candidates.front(), mix));
  context.warn_of(contradictions_in(candidates));
  context.warn_of(column_warnings(*mix.table, candidates.front().price > 0));

  const Workers workers{findings->threads, context.progress};
  findings->comparison = run_trials(std::move(mix), std::move(candidates), workers);
  context.warn_of(findings->comparison.warnings);
  if (ranks) {
    for (const Trial& trial : findings->comparison.trials)
      findings->rankings.push_back(findings->rank(trial, workers));
  }
  // Drops the warnings from loading hardware files: each candidate was checked above, with its
  // changes applied.
  static_cast<void>(InputLog::take_warnings());
  return answer_of(findings, context.reader);
}

}  // namespace warpline::comparison
