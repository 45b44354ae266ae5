// Rows of a profile with op `counters`, which are predicted from their own hardware counters and
// measured time.
#pragma once

#include "workloads/case_table.hpp"

namespace warpline {

bool is_counted_row(const Table& table, const TableRow& row);

/// Clears the `op` of those rows, for a command that must not take a measured time as a prediction.
void unmatch_counted_rows(Table& profile);

/// Sets the GPU that the row was profiled on, replacing any built-in GPU that stood in for it.
void set_profiled_gpu(Table& profile, TableRow& row, const std::string& gpu);

/// If there is no --hw and the rows name no built-in GPU, sets `overrides` to the built-in GPU that
/// stands in for the profiled one.
void default_to_profiled_gpu(const Table& profile, Overrides& overrides);

/// Warnings about which GPU is assumed, which counters are missing, and the resulting range of
/// times.
std::vector<std::string> counter_warnings(const Table& profile, const Overrides& overrides);

}  // namespace warpline
