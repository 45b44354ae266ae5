// The tree of all commands, which the program, the library and Python share.
#pragma once

#include "studies/command.hpp"

namespace warpline {

/// `report` copies most of the other commands, so its subcommands are built only if `with_reports`.
Command root_command(bool with_reports);

/// Follows the first words down the tree, and removes them. It stops at a command that can run, at
/// a flag, or at the last word. Returns the command and its full name. Throws InputError.
std::pair<const Command*, std::string> take_command(const Command& root,
                                                    std::vector<std::string>& words);

/// The error message for a group of commands, such as `sweep`, that is given with no subcommand.
std::string missing_command(const Command& group, const std::string& path);

/// The command line that gives these arguments, quoted for a shell.
std::string command_line(std::string path, const std::vector<Option>& options,
                         const Arguments& arguments);

/// `report`, with a child for each of these commands that has a page.
Command report_command(const std::vector<Command>& others);

/// The Command::stream functions of `sweep` and `predict`.
std::optional<Answer> stream_sweep(const std::string& study, const Arguments& arguments,
                                   const Context& context, Style style);
std::optional<Answer> stream_predictions(const Arguments& arguments, const Context& context,
                                         Style style);

}  // namespace warpline
