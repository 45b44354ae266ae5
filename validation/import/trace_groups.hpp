// Sorts a trace's kernels into the groups that become its rows.
#pragma once

#include "validation/import/trace_pools.hpp"

namespace warpline {

/// The kernels of one operator call form one case if possible; otherwise each stands alone. Groups
/// are ordered by their first kernels, and each kernel's `group` is set. Call links.link() first.
/// Throws InputError.
Recording group_kernels(TraceLinks& links, const TracePools& pools);

}  // namespace warpline
