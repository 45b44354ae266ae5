// A framework's memory-bound kernel.
#pragma once

namespace warpline {

struct TensorKernel {};

}  // namespace warpline
