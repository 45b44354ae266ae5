// Runs a command, and writes its answer where the flags say.
#pragma once

#include "cli/app.hpp"
#include "studies/command.hpp"

namespace warpline {

/// Gives the command, and all below it, --format, --output and the like.
void add_output_options(Command& command);

/// Returns the exit status. Throws InputError.
int run_and_write(const Command& command, Arguments arguments, const Console& console);

}  // namespace warpline
