// Which cases the harness has kernels for.
#pragma once

#include "validation/harness/bench.hpp"

namespace warpline {

struct HarnessJob {
  Case item;
  std::optional<Case> beside;
};

/// Throws an InputError that gives the row's place, if a size is missing or out of range.
HarnessJob job_in(const Table& table, const TableRow& row);

/// Whether the case asks for the harness's own GEMM, which leaves room on each SM.
bool is_roomy(const Case& item);

/// The parameters that say which of the model's kernels the harness runs: `impl`, and any others.
std::vector<Assignment> harness_settings(const Case& item);

/// Why the job cannot be measured on the card; empty if it can.
std::string skip_reason(const HarnessJob& job, const Card& card);

}  // namespace warpline
