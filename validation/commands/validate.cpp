// `warpline validate`: the model's error on measurements.
#include <cmath>

#include <fmt/core.h>

#include "studies/options.hpp"
#include "studies/wording.hpp"
#include "validation/commands/commands.hpp"
#include "validation/commands/scores_rows.hpp"
#include "validation/error_record.hpp"
#include "validation/runs/run_files.hpp"
#include "validation/runs/run_scores.hpp"
#include "validation/runs/step_scores.hpp"
#include "validation/speedups.hpp"

namespace warpline {
namespace {

using Facets = std::vector<Facet>;

constexpr Count kUsualWorst = 10;

Facets facets_of(const Arguments& arguments) {
  const FieldInfo field{"by", "", Kind::choice, {}, &choices_of(Facet{})};
  const std::string list = arguments.find("by").value_or("op,hw,impl");
  Facets facets;
  for (const std::string_view name : split(list, ','))
    facets.push_back(static_cast<Facet>(std::get<Count>(field.parse(name))));
  return facets;
}

/// The comparisons point into the measurements, so the two are kept together.
struct Scores {
  std::vector<Measurement> measurements;
  std::vector<Comparison> comparisons = compare(measurements);

  [[nodiscard]] std::vector<Comparison> worst_first() const {
    std::vector<Comparison> sorted = comparisons;
    std::ranges::stable_sort(sorted, std::greater(),
                             [](const Comparison& row) { return std::abs(row.error()); });
    return sorted;
  }
};

/// Lists every published figure with its citation, but only the worst rows of a file.
void explain_validation(const Scores& scores, const Arguments& arguments, const Rows& rows,
                        Explanation& out) {
  const std::vector<Comparison>& comparisons = scores.comparisons;
  std::vector<std::string> files = arguments.all("files");
  std::vector<Facets> sections{facets_of(arguments)};
  if (out.for_page) {
    std::ranges::transform(files, files.begin(), file_label);
    out.title = "The model against " + (files.empty() ? "published figures" : join(files));
    draw_scores(scores.worst_first(), sections.front(), out);
    if (const auto hw = arguments.find("hw")) out.summary.front().insert(0, file_label(*hw) + ". ");
    return;
  }
  if (arguments.flag("counters")) return out.add("", rows);
  if (arguments.flag("rows")) return out.add("", case_rows(comparisons, true));
  out.heading = fmt::format(
      "Absolute error on {}, in percent of the measured time. Bias is the mean signed error;",
      counted(std::ssize(comparisons), files.empty() ? "published figure" : "row"));
  out.setup = "held-out shapes are the fifth that calibration never sees. " + fitted_sentence();
  if (!arguments.find("by") && !files.empty())
    sections.insert(sections.end(), {{Facet::hw}, {Facet::dtype}, {Facet::size}});
  for (const Facets& by : sections) out.add("", group_table(comparisons, by));
  if (has_counters(comparisons))
    out.add("The model's demand against the counters", counter_summary(comparisons));
  if (files.empty()) return out.add("", case_rows(comparisons, true));
  std::vector<Comparison> worst = scores.worst_first();
  worst.resize(std::min(worst.size(), as_size(arguments.count("worst", kUsualWorst))));
  if (!worst.empty()) out.add("The worst rows", case_rows(worst, true));
}

/// Names each group whose mean error is over the limit.
Sentences groups_over(double limit_pct, std::span<const GroupScore> groups) {
  Sentences failures;
  for (const GroupScore& group : groups) {
    if (kPercent * group.all.mean <= limit_pct) continue;
    Names labels(group.labels.begin(), group.labels.end());
    std::erase(labels, "all");
    failures.push_back(fmt::format("{}: the mean error is {:.2f}%, over --max-error {}",
                                   join(labels, " "), kPercent * group.all.mean, limit_pct));
  }
  return failures;
}

std::optional<double> max_error_of(const Arguments& arguments) {
  std::optional<std::string> text = arguments.find("max_error");
  if (!text) return std::nullopt;
  if (arguments.flag("record") || arguments.find("speedup_over"))
    throw InputError("max_error cannot be checked with record or speedup_over", "max_error");
  if (text->ends_with('%')) text->pop_back();
  return as_number(FieldInfo{"max_error", "", Kind::quantity}.parse(*text));
}

Answer run_validate(const Arguments& arguments, const Context& context) {
  const std::optional<double> limit = max_error_of(arguments);
  if (const bool is_serving = names_serving_runs(arguments.all("files"));
      is_serving || names_training_steps(arguments.all("files"))) {
    for (const char* flag : {"speedup_over", "counters", "worst"}) {
      if (arguments.find(flag))
        throw InputError(fmt::format("{} is for kernels, and these are {}", flag,
                                     is_serving ? "serving runs" : "training steps"),
                         flag);
    }
    return (is_serving ? validate_runs : validate_steps)(arguments, context, limit);
  }
  refuse_other_run_flags(arguments, "kernels");
  const Facets by = facets_of(arguments);
  std::ignore = arguments.count("worst", kUsualWorst);  // rejects a bad value early
  Arguments for_cases = arguments;
  for_cases.take("rows");  // this command's own flag, and not the kernels' parameter
  const auto scores =
      std::make_shared<const Scores>(load_measurements(arguments.all("files"), for_cases, context));
  const std::vector<Comparison>& comparisons = scores->comparisons;
  const std::vector<GroupScore> groups = score_groups(comparisons, by);
  if (arguments.flag("counters") && !has_counters(comparisons))
    throw InputError("counters is 'true', and no row has a counted_ column's value", "counters");
  if (arguments.flag("record")) return {error_record(comparisons)};
  if (const auto base = arguments.find("speedup_over"))
    return {
        speedup_rows(comparisons, at_key("speedup_over", [&] { return Platform(*base); }).name())};
  return {.rows = arguments.flag("counters") ? counter_rows(comparisons)
                  : arguments.flag("rows")   ? case_rows(comparisons, false)
                                             : group_rows(groups),
          .explain = [=](const Rows& rows,
                         Explanation& out) { explain_validation(*scores, arguments, rows, out); },
          .failures = limit ? groups_over(*limit, groups) : Sentences()};
}

}  // namespace

Command validate_command() {
  Command command{
      "validate",
      "Score the model on measured times",
      {"validate", "validate trace.json.gz",
       "validate mine.csv --hw fitted.toml --by dtype,size --max-error 8"},
      {{"by",
        fmt::format("group by some of {}; for serving runs op, hw, impl, kind, model, source; for "
                    "training steps op, hw, impl, dtype, model, source "
                    "(default op,hw,impl)",
                    join(choices_of(Facet{}).names)),
        "LIST"},
       {"max_error", "exit 1 if a group's mean absolute error is over this", "PERCENT",
        Arity::value, "Output"},
       {"worst", fmt::format("worst rows that the table lists (default {})", kUsualWorst), "N",
        Arity::value, "Output"},
       {"rows", "print every row's error, and not the groups'", "", Arity::flag, "Output"},
       {"counters", "print every row's hardware counters beside the model's demand", "",
        Arity::flag, "Output"},
       {"record",
        "print each kind of case with its error, its sizes and its intervals, as answers quote "
        "them",
        "", Arity::flag, "Output"},
       {"speedup_over", "score the speed-up from this GPU to each other one, on the same shapes",
        "GPU", Arity::value, "Output"}}};
  add_measurement_options(
      command,
      "cases with a measured_us column, folders of them, profiles, training steps or serving "
      "runs (default: published figures)");
  add_run_options(command);
  command.run = run_validate;
  return command;
}

}  // namespace warpline
