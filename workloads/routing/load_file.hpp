// The one reader of recorded expert loads.
#pragma once

#include <string_view>

#include "workloads/routing/load.hpp"

namespace warpline {

/// Detects the format: SGLang's JSON, a CSV of counts, or each token's experts as CSV or JSON
/// lines. A layer's weights end at the last expert that the file names. Throws InputError.
ExpertLoad parse_load(std::string_view text, const std::string& source);

}  // namespace warpline
