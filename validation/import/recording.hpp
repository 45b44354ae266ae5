// The kernels that a profiler saw, and the table of cases that they become.
#pragma once

#include <limits>

#include "workloads/case_table.hpp"

namespace warpline {

/// Named cells of a row: `op` and its parameters, and anything else that the profile tells.
using Facts = std::vector<Assignment>;

struct KernelGroup {
  std::string name;
  Facts facts;
  Count launches = 0;
  Count launches_per_call = 1;    ///< of the operation that the facts describe
  std::optional<double> seconds;  ///< of all launches
  double shortest = std::numeric_limits<double>::infinity();  ///< seconds of one call
  double longest = 0;                                         ///< seconds of one call
  std::string device;  ///< as its driver names it; empty if the file does not

  void add_call(double call_seconds);
};

struct RecordedStep;

struct Recording {
  std::vector<KernelGroup> groups;
  std::vector<std::string> warnings;
  /// A PyTorch trace's step, if it was asked for. Its kernels refer to `groups` by index.
  std::shared_ptr<const RecordedStep> step;
};

/// Throws InputError if a profile has too many groups.
void check_group_count(std::size_t groups);

/// Adds a warning for each device that is not a built-in GPU.
Recording with_other_gpus_named(Recording recording);

/// A row for each group: name, launches, measured_us, op, hw, the facts and the rest.
Table table_of(const Recording& recording, std::string source);

/// Whether the table comes from a profile, and so may have rows that match no case.
bool is_recording(const Table& table);
bool is_unmatched(const Table& table, const TableRow& row);

/// Why nothing of a profile can be predicted, if every row is unmatched.
inline constexpr std::string_view kNoCaseMatches =
    "no case describes any of its kernels; give --cases, or --kernel and the parameters";

/// The distinct names in the device column.
Names devices_in(const Table& table);

/// A cell of `launches` or `launches_per_call`; 1 if there is none. Throws InputError.
Count count_in(const Table& table, const TableRow& row, std::string_view column);

/// The number of zero or more in a cell. Throws an InputError that names the column.
double quantity_in(const Table& table, const TableRow& row, std::string_view column);

/// Sets a cell, in a new last column if there is none of that name.
void set_cell(Table& table, TableRow& row, const Assignment& fact);

/// Attaches cases to a profile's kernels by name. Each row of `cases` has a `kernel` pattern: a
/// case-insensitive substring, in which * matches any text. A row may also have a `grid`. Each
/// kernel takes the first row that matches. Returns warnings, and throws InputError if no row
/// matches any kernel.
std::vector<std::string> attach_cases(Table& profile, const Table& cases);

}  // namespace warpline
