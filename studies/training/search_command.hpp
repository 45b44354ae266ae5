// `search train`: the command that finds the fastest layouts of a training job.
#pragma once

#include "studies/command.hpp"

namespace warpline {

Command search_train_command();

}  // namespace warpline
