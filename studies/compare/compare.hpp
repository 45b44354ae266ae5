// `compare`: a weighted mix of work, on a base GPU and on candidates. Its caller reads the file.
#pragma once

#include "studies/compare/mix.hpp"

namespace warpline::comparison {

/// --try, --sensitivity and the other flags that compare() reads.
void add_compare_options(Command& command);

/// `profile` is as for mix_of(). `overrides` name the base; with no GPU there, it is the one that
/// the rows name. Throws InputError.
Answer compare(std::shared_ptr<const Table> table, std::span<const ProfiledRow> profile,
               Overrides overrides, const Arguments& arguments, const Context& context);

}  // namespace warpline::comparison
