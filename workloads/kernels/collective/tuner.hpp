// Chooses a collective's algorithm and protocol, as the library's tuner does.
#pragma once

#include "workloads/kernels/collective/kernel.hpp"

namespace warpline {

/// The algorithm and protocol that the library would take, within what the problem asks for. Throws
/// an InputError that says why, if none can run.
CollectiveMapping choose_mapping(const CollectiveContext& context, const Machine& machine);

/// Every algorithm and protocol that the library considers for the request.
std::vector<CollectiveMapping> offered_mappings(const CollectiveContext& context);

}  // namespace warpline
