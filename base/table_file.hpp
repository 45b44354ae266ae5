#pragma once

#include <string>

#include "base/text.hpp"

namespace warpline {

/// Throws an InputError if a large file starts neither as JSON nor with a header that has one of
/// the `known` columns. It reads only the start, so that junk is refused at once.
void require_header(const std::string& path, const Names& known);

}  // namespace warpline
