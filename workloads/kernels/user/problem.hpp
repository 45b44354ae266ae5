// A kernel that the user describes in a file.
#pragma once

namespace warpline {

struct UserKernel {};

}  // namespace warpline
