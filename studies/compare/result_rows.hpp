// A comparison as rows, for programs.
#pragma once

#include "studies/compare/sensitivity.hpp"

namespace warpline::comparison {

/// The run's cost, where `price` is for one GPU-hour.
double cost_of(const Run& run, double price);

/// A row for the base, and one for each candidate.
Rows candidate_rows(const Comparison& comparison);
/// For each item in turn, a row for the base and one for each candidate.
Rows item_rows(const Comparison& comparison);
/// For each ranking in turn, a row for each hardware value.
Rows sensitivity_rows(const Mix& mix, std::span<const Sensitivity> rankings);

}  // namespace warpline::comparison
