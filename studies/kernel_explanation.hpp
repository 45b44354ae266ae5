// One kernel's answer in words: its time, and why.
#pragma once

#include "studies/evidence.hpp"
#include "studies/explanation.hpp"

namespace warpline {

void explain_kernel(const Case& item, const Platform& platform, Explanation& out);

/// The measured error of this kind of case, or of the nearest kind that has one.
std::string evidence_sentence(const Evidence& evidence, std::string_view impl, DataType type,
                              const Platform& platform);

}  // namespace warpline
