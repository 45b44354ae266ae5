// Measured times: the rows that `predict` reads, plus a `measured_us` column.
#pragma once

#include "validation/counters.hpp"

namespace warpline {

struct Measurement : BoundCase {
  double seconds = 0;
  std::string place;  ///< in its file, or the citation of a built-in figure
  std::vector<Reading> readings;
};

struct Measurements {
  std::vector<Measurement> rows;
  std::vector<std::string> warnings;
};

/// The names that a time's column may have: measured_us, and the same in ns, ms and s.
const Names& measured_columns();

/// The time of one call; 0 if the row has none. Throws InputError.
double measured_seconds_in(const Table& table, const TableRow& row, const BoundCase& bound);

/// Appends a table's rows. With `overrides.hw`, it takes only the rows measured on that GPU (or
/// else on its nearest ancestor in the table), and rows that name no GPU. A row with no time is
/// skipped with a warning, as is a profile's row that matches no case. Throws InputError.
void read_measurements(const Table& table, const Overrides& overrides, Measurements& into);

/// Figures from papers and vendors, with their citations as their places.
Measurements published_figures(const Overrides& overrides);

/// Whether the case's shape is among the fifth that calibration never sees. It depends on the sizes
/// alone, so a shape is held out on every GPU and in every type.
bool is_held_out(const Case& item);

}  // namespace warpline
