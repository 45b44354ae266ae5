// Columns that may describe the work, and that an operation does not read.
#pragma once

#include "base/table.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {

/// The places of the columns that are another operation's parameters, or whose names suggest a
/// type, a mask or the like. The results of an earlier prediction are not among them.
std::vector<std::size_t> unread_columns(const Table& table, const Operation& operation);

}  // namespace warpline
