// A convolution.
#pragma once

namespace warpline {

struct Convolution {};

}  // namespace warpline
