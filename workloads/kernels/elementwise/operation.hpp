#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

Operation elementwise_operation();

}  // namespace warpline
