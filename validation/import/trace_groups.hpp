// Sorts a trace's kernels into the groups that become its rows.
#pragma once

#include "validation/import/trace_pools.hpp"

namespace warpline {

/// The kernels of one operator's call are one case, or else each stands alone. Groups come in the
/// order of their first kernels, and each kernel's `group` is set to its own. The links are linked
/// already. Throws InputError.
Recording group_kernels(TraceLinks& links, const TracePools& pools);

}  // namespace warpline
