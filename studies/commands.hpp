// The commands of this folder that are not studies. Each is defined in the file of its name.
#pragma once

#include "studies/command.hpp"

namespace warpline {

Command hw_command();
Command model_command();
/// What `report model` runs.
Command model_roofline_command();
Command numerics_command();
Command search_command();

}  // namespace warpline
