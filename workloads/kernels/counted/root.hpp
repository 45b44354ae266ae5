#pragma once

#include <functional>

namespace warpline {

/// Where a rising function crosses zero between `low` and `high`; the nearer end if it does not.
double zero_between(double low, double high, const std::function<double(double)>& rising);

}  // namespace warpline
