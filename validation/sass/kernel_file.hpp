// Writes a function's outline as a file for the operation `kernel`.
#pragma once

#include "validation/sass/outline.hpp"

namespace warpline {

/// It runs as it stands. What the code does not tell, such as trip counts, is left as sizes.
std::string kernel_file_of(const SassOutline& outline);

/// What the counts leave out or only approximate, a sentence each.
std::vector<std::string> caveats_of(const SassOutline& outline);

}  // namespace warpline
