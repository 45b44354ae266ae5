// One question, asked of each GPU in a list.
#pragma once

#include "studies/command.hpp"

namespace warpline {

using RunCommand = std::function<Answer(Arguments, const Context&)>;

/// Runs a command for each GPU of `hw`, and joins the rows, the text and the page.
Answer on_each_gpu(const RunCommand& run, const Arguments& arguments, const Context& context);

}  // namespace warpline
