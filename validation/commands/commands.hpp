// The commands that read measurements or profiles. Each is defined in the file of its name.
#pragma once

#include "studies/study.hpp"
#include "validation/commands/case_input.hpp"

namespace warpline {

Command calibrate_command();
Command compare_command();
Command import_command();
Command predict_command();
Command validate_command();

/// Runs `predict` on a table that has already been read. Throws InputError.
Answer predict_table(const std::shared_ptr<const Table>& table, const Arguments& arguments,
                     const Context& context);
/// The flags of `predict` that hold for every row: the parameters of any study or kernel.
Overrides row_overrides(const Arguments& arguments);

}  // namespace warpline
