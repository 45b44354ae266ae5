// `validate` on serving runs.
#pragma once

#include "base/workers.hpp"
#include "validation/runs/measured_runs.hpp"
#include "validation/scoring.hpp"

namespace warpline {

struct RunScore {
  const MeasuredRun* run = nullptr;
  std::optional<Serving> point;  ///< none if `serve` refused it
  std::string refusal;
  Amounts<RunFigure> predicted;

  /// Relative, and above zero where the prediction is too slow; nothing if either figure is
  /// missing.
  [[nodiscard]] std::optional<double> error(RunFigure figure) const;
};

ErrorSummary error_in(std::span<const RunScore* const> scores, RunFigure figure);
/// That figure of the summary in percent, or an empty cell if it has no rows.
Cell error_cell(const ErrorSummary& summary, double ErrorSummary::*which);

/// As many threads as the machine has, with the context's progress.
Workers workers_for(const Context& context);

/// The facets that `--by` lists, as items of `known`. Throws InputError.
Names chosen_facets(const Arguments& arguments, std::span<const std::string_view> known,
                    std::string_view word_for_impl);

/// Warns of the runs that could not be predicted. Throws InputError if that is all of them.
void report_refusals(const Sentences& refusals, std::size_t runs, const Context& context);
/// A sentence for each group whose mape_pct is over the limit. `by` are the columns that name it.
Sentences groups_over(std::optional<double> max_error_pct, const Rows& groups, const Names& by);

Answer validate_runs(const Arguments& arguments, const Context& context,
                     std::optional<double> max_error_pct);

}  // namespace warpline
