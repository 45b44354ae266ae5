#pragma once

#include "studies/command.hpp"

namespace warpline {

/// `warpline sass`: counts the loops of a disassembly, and writes a function as a kernel's file.
Command sass_command();

/// Whether `path` is a regular file that holds a SASS listing.
bool is_sass_file(const std::string& path);

}  // namespace warpline
