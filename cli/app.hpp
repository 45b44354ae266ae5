#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace warpline {

/// The whole program: the words after its name in, an exit status out.
int run_app(std::vector<std::string> words, const Console& console);

}  // namespace warpline
