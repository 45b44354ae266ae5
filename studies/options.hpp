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
/// With the parameters of the kernels.
Overrides overrides_of(const Arguments& arguments);
/// Replaces the assignment of that name, or appends this one.
void assign(std::vector<Assignment>& assignments, const Assignment& given);

}  // namespace warpline
