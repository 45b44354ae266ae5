// A kernel's sizes as the columns of a table of cases.
#pragma once

#include "workloads/case_table.hpp"

namespace warpline {

/// Sets each size that the row has a cell for, under its own name or as "sizes.NAME". The flags win
/// over the cells. Throws InputError.
void read_size_cells(UserKernel& kernel, const Table& table, const TableRow& row,
                     std::span<const Assignment> flags);

/// The names of the sizes in the kernels of the table's rows, and the "sizes.NAME" columns. A row
/// that cannot be read is passed over.
std::vector<std::string> size_columns(const Table& table);

}  // namespace warpline
