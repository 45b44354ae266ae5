// A profile's kernels, as they ran and as they are predicted.
#pragma once

#include "studies/explanation.hpp"
#include "validation/import/replay.hpp"

namespace warpline {

/// A kernel's name without "void " and the common namespaces, cut to a column's width.
std::string short_name(std::string_view name);

/// The cell as a number or a boolean, if it parses as one. Columns of names always stay text.
Cell recording_cell(const Table& table, const TableRow& row, std::size_t column);

Rows recording_rows(const Table& table);
/// For people, the longest kernels come first, with short names and their shares of the time.
void explain_recording(const Table& table, Explanation& out);

/// `overrides` are those that the replay was given.
void explain_replay(const Table& table, const Replay& replay, const Overrides& overrides,
                    Explanation& out);
/// A few sentences on the measured time, the predicted time and the share that is not modelled.
std::string replay_summary(const Replay& replay);

/// The row's measured time. It is 0 if the row was measured on other hardware, or if a flag has
/// changed its case.
double measured_here(const Table& table, const TableRow& row, const BoundCase& bound,
                     const Overrides& overrides);

}  // namespace warpline
