// Serving runs that someone measured, each as the question that `serve` is asked about it.
#pragma once

#include "studies/command.hpp"
#include "studies/serving/simulator.hpp"

namespace warpline {

enum class RunFigure : std::uint8_t { tpot, ttft, itl, count_ };

struct MeasuredRun {
  std::string place;  ///< "FILE, line N"
  ServeRequest request;
  std::shared_ptr<const Model> model;
  std::shared_ptr<const Platform> platform;
  std::string source;          ///< who measured it, if the file says
  bool is_median = false;      ///< over the requests; otherwise the figures are means
  Amounts<RunFigure> seconds;  ///< 0 where it was not measured. ITL is always a median.

  /// The figures that the run's client would have reported of this answer.
  [[nodiscard]] Amounts<RunFigure> figures_of(const Serving& point) const;
  /// "dense", "moe" or "disaggregated".
  [[nodiscard]] std::string_view kind() const;
};

/// Whether a file that starts so is a table of runs, or a benchmark client's results.
bool holds_serving_runs(std::string_view head);

/// Whether the first of the files does. Standard input is never taken for one.
bool names_serving_runs(const std::vector<std::string>& paths);

/// Flags win over the files' values, but --hw leaves out the runs of other GPUs. Throws InputError.
std::vector<MeasuredRun> read_serving_runs(const std::vector<std::string>& paths,
                                           const Arguments& arguments, const Context& context);

}  // namespace warpline
