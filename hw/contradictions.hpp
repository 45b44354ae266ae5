// Values of a GPU that are each in range, but do not go together.
#pragma once

#include <string>
#include <vector>

#include "hw/spec.hpp"

namespace warpline {

/// A sentence for each contradiction, with its keys and their values.
std::vector<std::string> warnings_about(const GpuSpec& gpu);

/// Throws an InputError, with the key and the value, if a part has been raised from its value in
/// `loaded` to more than its whole, as power.idle above power.limit. A whole that is lowered so far
/// is only warned of, since that asks what happens at the limit; so is a file, which must still
/// load.
void refuse_impossible(const GpuSpec& gpu, const GpuSpec& loaded);

}  // namespace warpline
