// The only part of the program that knows CLI11.
#pragma once

#include "cli/app.hpp"
#include "studies/command.hpp"

namespace warpline {

/// Runs the command that the words name, or prints help. Throws InputError.
int dispatch(const Command& root, std::vector<std::string> words, const Console& console);

}  // namespace warpline
