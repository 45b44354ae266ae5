// The broad groups of kernels by which the model's error is reported.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// "gemm" or "quantised_gemm"; "prefill", "decode" or "backward" for attention; and otherwise the
/// operation's name. The text lasts as long as the program.
std::string_view family_of(const Case& item, const Lowered& lowered);

}  // namespace warpline
