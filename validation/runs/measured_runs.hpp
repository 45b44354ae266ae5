// Measured serving runs, each with the `serve` request that predicts it.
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

  /// The figures that the run's benchmark client would report for this prediction.
  [[nodiscard]] Amounts<RunFigure> figures_of(const Serving& point) const;
  /// "dense", "moe" or "disaggregated".
  [[nodiscard]] std::string_view kind() const;
};

/// Whether `head` starts a table of serving runs, or a benchmark client's results.
bool holds_serving_runs(std::string_view head);

/// Whether the first file holds serving runs. Always false for standard input.
bool names_serving_runs(const std::vector<std::string>& paths);

/// Flags win over the files' values, but --hw leaves out the runs of other GPUs. Throws InputError.
std::vector<MeasuredRun> read_serving_runs(const std::vector<std::string>& paths,
                                           const Arguments& arguments, const Context& context);

}  // namespace warpline
