// The project's version, which CMakeLists.txt sets.
#pragma once

#include <string_view>

namespace warpline {

extern const std::string_view kVersion;

}  // namespace warpline
