// Options that several commands take, and what they mean.
#pragma once

#include "studies/command.hpp"

namespace warpline {

/// The flag for a parameter whose default is `usual`.
Option option_of(const FieldInfo& field, const Value& usual);
/// --hw and --set. `hw_help` ends the help of --hw.
void add_hardware_options(Command& command, std::string_view hw_help = "");

[[noreturn]] void refuse_missing_hw();
/// `is_parameter` picks the flags that are parameters. Of two values for one name, the last counts.
Overrides overrides_of(const Arguments& arguments,
                       const std::function<bool(std::string_view)>& is_parameter);
/// The same, where the parameters are the columns of a kernel case.
Overrides overrides_of(const Arguments& arguments);
/// Replaces the assignment of that name, or appends this one.
void assign(std::vector<Assignment>& assignments, const Assignment& given);

/// Warns of hardware values that contradict each other. Throws InputError if the settings make a
/// GPU that could not exist.
Sentences check_hardware(const Platform& platform);

/// The same warnings for each GPU that `arguments` name, with their settings. A sweep is checked at
/// the ends of its ranges. Whatever cannot be loaded is passed over: the command will refuse it.
Sentences hardware_warnings(const Arguments& arguments);

/// The message for an option that a command lacks. `what` is "option" or "parameter".
std::string unknown_option(std::string_view what, std::string_view word, const Names& known);

}  // namespace warpline
