// Values of a GPU that are each in range, but do not go together.
#pragma once

#include <string>
#include <vector>

#include "hw/spec.hpp"

namespace warpline {

/// A sentence for each contradiction, with its keys and their values.
std::vector<std::string> warnings_about(const GpuSpec& gpu);

/// Throws an InputError, with the key and the value, if a value was raised from `loaded` past a
/// hard limit, such as power.idle above power.limit. Lowering the limit instead only gives a
/// warning, since that is a fair what-if. So does the same contradiction in a file, which must
/// still load.
void refuse_impossible(const GpuSpec& gpu, const GpuSpec& loaded);

}  // namespace warpline
