#pragma once

#include <span>
#include <string_view>

namespace warpline {

/// A file that warpline_embed (cmake/targets.cmake) compiled into the program.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

}  // namespace warpline
