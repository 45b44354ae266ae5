// How long a list of uneven jobs keeps a set of slots busy, in closed form.
#pragma once

#include "base/arithmetic.hpp"

namespace warpline {

/// The time until the last job ends, in units of the mean job. Lengths fall evenly from 1 + spread
/// to 1 - spread within each run of `sorted_run` jobs, and a free slot takes the next job. With no
/// spread it is the number of waves; otherwise it is within about 2% of a simulation on average.
double makespan(Count jobs, Count slots, double spread, Count sorted_run);

}  // namespace warpline
