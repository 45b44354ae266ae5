#include "report/version.hpp"

namespace warpline {

constexpr std::string_view kVersion = WARPLINE_VERSION;

}  // namespace warpline
