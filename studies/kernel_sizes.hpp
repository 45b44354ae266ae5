// The sizes that a user's kernel names are parameters of its study like any other, so that they get
// flags, columns and axes. Only the kernel's file says which they are. Functions throw InputError.
#pragma once

#include "studies/study.hpp"

namespace warpline {

/// The study `kernel` with a parameter for each size of the files in `given`, which may list
/// several. Any other study is returned as it is. The result lasts as long as the program.
const StudyInfo& with_kernel_sizes(const StudyInfo& info, std::span<const Assignment> given);
/// The same for one case.
const StudyInfo& with_kernel_sizes(const StudyInfo& info, const Case& item);

/// The parameters among `given`, with `sizes` replaced by one for each size in it.
std::vector<Assignment> study_parameters(const StudyInfo& info, std::span<const Assignment> given);

/// Lets the command take the flags that with_kernel_sizes() adds.
void add_size_options(Command& command, const StudyInfo& info);

/// The command's options, with any that follow from the arguments.
std::vector<Option> options_for(const Command& command, const Arguments& arguments);

}  // namespace warpline
