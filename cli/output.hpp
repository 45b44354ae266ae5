// Runs a command, and writes its answer where the flags say.
#pragma once

#include "cli/app.hpp"
#include "studies/command.hpp"

namespace warpline {

/// Adds --format, --output and the like to the command and all its subcommands.
void add_output_options(Command& command);

/// Returns the exit status. Throws InputError.
int run_and_write(const Command& command, Arguments arguments, const Console& console);

}  // namespace warpline
