// A trace's whole step, replayed with its streams, its dependencies and the host's own time.
#pragma once

#include "sim/recorded_step.hpp"
#include "studies/answer.hpp"
#include "validation/import/replay.hpp"

namespace warpline {

class ReplayedStep {
 public:
  /// The step's groups are the rows of `profile`. Without a `replay`, every kernel keeps its
  /// measured time.
  ReplayedStep(std::shared_ptr<const RecordedStep> step, const Table& profile,
               const Replay* replay);

  /// The whole step as one row.
  [[nodiscard]] Rows rows() const;
  /// A few sentences on the step's time, and on whether the host limits it.
  [[nodiscard]] std::string summary() const;
  /// Gives a page its answer and its key figures.
  void open_page(Explanation& out) const;
  /// The step with its measured times, and below it with its predicted ones.
  [[nodiscard]] Exhibit timeline() const;

 private:
  void add_spans(Rows& rows, std::string_view label,
                 std::span<const std::optional<KernelCost>> costs) const;

  std::shared_ptr<const RecordedStep> step_;
  std::vector<std::optional<KernelCost>> costs_;  ///< for each row
  std::vector<std::string> operations_;           ///< for each row
  std::string gpu_;                               ///< empty for measured times
  ReplayTimes times_;
};

}  // namespace warpline
