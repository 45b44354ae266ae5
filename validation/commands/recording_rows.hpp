// A profile's kernels, as they ran and as they are predicted.
#pragma once

#include "studies/explanation.hpp"
#include "validation/import/replay.hpp"

namespace warpline {

/// A kernel's name without its namespaces and parameters, and cut to a column's width.
std::string short_name(std::string_view name);

/// As a number or a boolean, where it is one and no name.
Cell recording_cell(const Table& table, const TableRow& row, std::size_t column);

Rows recording_rows(const Table& table);
/// For people, the longest kernels come first, with short names and their shares of the time.
void explain_recording(const Table& table, Explanation& out);

/// `overrides` are those that the replay was given.
void explain_replay(const Table& table, const Replay& replay, const Overrides& overrides,
                    Explanation& out);
/// A few sentences.
std::string replay_summary(const Replay& replay);

/// The row's measured time, or 0 if that was on other hardware or before a flag changed the case.
double measured_here(const Table& table, const TableRow& row, const BoundCase& bound,
                     const Overrides& overrides);

}  // namespace warpline
