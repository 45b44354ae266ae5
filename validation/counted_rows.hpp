// The rows of a profile whose cases are their own counters and measured times.
#pragma once

#include "workloads/case_table.hpp"

namespace warpline {

bool is_counted_row(const Table& table, const TableRow& row);

/// Makes those rows no case, for a command that must not take a measured time as a prediction.
void unmatch_counted_rows(Table& profile);

/// Says which GPU the row was profiled on, in place of any stand-in.
void set_profiled_gpu(Table& profile, TableRow& row, const std::string& gpu);

/// With no --hw, rows that name no built-in GPU are predicted on the one that stands in for theirs.
void default_to_profiled_gpu(const Table& profile, Overrides& overrides);

/// Says which GPU is assumed, which counters are missing, and what times that leaves open.
std::vector<std::string> counter_warnings(const Table& profile, const Overrides& overrides);

}  // namespace warpline
