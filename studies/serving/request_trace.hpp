// Traces of requests, as services publish them.
#pragma once

#include "studies/serving/traffic.hpp"

namespace warpline {

/// Reads CSV with a header, such as Azure's, or JSON Lines, such as Mooncake's. The requests come
/// back in the order of their times, which start at 0. Throws an InputError that names the line.
std::vector<ClientRequest> read_request_trace(const std::string& path);

}  // namespace warpline
