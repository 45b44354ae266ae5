#pragma once

#include "studies/command.hpp"

namespace warpline {

Command search_train_command();

}  // namespace warpline
