// A file of cases, measured row by row.
#pragma once

#include <iosfwd>

#include "validation/harness/plan.hpp"

namespace warpline {

struct SuiteOptions {
  std::string output;  ///< empty for standard output
  std::string hw;      ///< what the rows call the card; by default its own name
  bool resume = false;
  bool counters = true;
};

struct Tally {
  Count measured = 0;
  Count skipped = 0;
  Count failed = 0;
  Count resumed = 0;
};

class Suite {
 public:
  /// Reads every case, so that bad input shows before anything runs. Throws InputError.
  explicit Suite(Table cases);

  [[nodiscard]] const std::vector<HarnessJob>& jobs() const { return jobs_; }
  /// Writes each row as soon as it is measured, and a progress line to `log`. It stops early if the
  /// device is lost.
  Tally run(Bench& bench, const SuiteOptions& options, std::ostream& out, std::ostream& log) const;

 private:
  /// A row's input cells, with `hw` filled in. If the row `runs`, so are the harness's settings.
  [[nodiscard]] std::vector<std::string> input_cells(std::size_t row, const std::string& hw,
                                                     bool runs) const;

  Table table_;  ///< without the columns that a run writes
  std::vector<HarnessJob> jobs_;
};

}  // namespace warpline
