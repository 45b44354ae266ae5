// Turns the sizes that a user's kernel file declares into ordinary parameters of its study, so that
// they get flags, columns and sweep axes. Functions throw InputError.
#pragma once

#include "studies/study.hpp"

namespace warpline {

/// The study `kernel` with a parameter for each size of the files in `given`, which may list
/// several. Any other study is returned as it is. The result lasts as long as the program.
const StudyInfo& with_kernel_sizes(const StudyInfo& info, std::span<const Assignment> given);
/// The same for one case.
const StudyInfo& with_kernel_sizes(const StudyInfo& info, const Case& item);

/// The study's parameters among `given`, with `sizes` expanded into one assignment for each size.
std::vector<Assignment> study_parameters(const StudyInfo& info, std::span<const Assignment> given);

/// Lets the command take the flags that with_kernel_sizes() adds.
void add_size_options(Command& command, const StudyInfo& info);

/// The command's options, with any that follow from the arguments.
std::vector<Option> options_for(const Command& command, const Arguments& arguments);

}  // namespace warpline
