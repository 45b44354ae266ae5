#include "studies/accuracy/family.hpp"

namespace warpline {

std::string_view family_of(const Case& item, const Lowered& lowered) {
  if (std::holds_alternative<Gemm>(item.problem) && format_of(lowered.dtype).quantized())
    return "quantised_gemm";
  return std::holds_alternative<Attention>(item.problem) ? lowered.regime : operation_of(item).name;
}

}  // namespace warpline
