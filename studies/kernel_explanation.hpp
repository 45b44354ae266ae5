// One kernel's answer in words: its time, and why.
#pragma once

#include "studies/evidence.hpp"
#include "studies/explanation.hpp"

namespace warpline {

void explain_kernel(const Case& item, const Platform& platform, Explanation& out);

}  // namespace warpline
