// Writes a function's outline as a file for the operation `kernel`.
#pragma once

#include "validation/sass/outline.hpp"

namespace warpline {

/// The file runs without edits. Values that the SASS does not give, such as trip counts, are
/// placeholders under [sizes].
std::string kernel_file_of(const SassOutline& outline);

/// What the counts leave out or only approximate, a sentence each.
std::vector<std::string> caveats_of(const SassOutline& outline);

}  // namespace warpline
