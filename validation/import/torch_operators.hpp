// PyTorch's operators as cases.
#pragma once

#include "validation/import/recording.hpp"
#include "validation/import/trace_events.hpp"

namespace warpline {

enum class OperatorRole : std::uint8_t {
  unknown,
  elementwise,
  product,  ///< a GEMM or attention, which owns the kernels of the operators within it
};

OperatorRole role_of(std::string_view name);

/// Whether the operator's case depends on non-tensor arguments that the trace lacks.
bool lacks_values(std::string_view name, const OperatorInputs& inputs);

/// The case for one call of the operator, given its kernels' names; empty if there is none.
Facts case_of(std::string_view name, const OperatorInputs& inputs, std::string_view kernels);
Facts case_of(const TracedCollective& collective);

}  // namespace warpline
