// The one reader of recorded expert loads.
#pragma once

#include <string_view>

#include "workloads/routing/load.hpp"

namespace warpline {

/// Detects the format: SGLang's JSON, a CSV of counts, or each token's experts as CSV or JSON
/// lines. A layer's weights end at the last expert that the file names. Throws InputError.
ExpertLoad parse_load(std::string_view text, const std::string& source);

/// The same for the bytes of a .pt, .npy or .npz file. The model's sizes tell an array of counts
/// from one of each token's experts.
ExpertLoad parse_load_dump(std::string bytes, const std::string& source, const Model& model);

/// Reads a file of any of those forms.
ExpertLoad read_load(const std::string& path, const Model& model);

}  // namespace warpline
