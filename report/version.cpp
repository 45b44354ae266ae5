#include "report/version.hpp"

namespace warpline {

std::string_view version() { return WARPLINE_VERSION; }

}  // namespace warpline
