// Turns PyTorch's operators into cases. Each function returns empty facts if no case fits.
#pragma once

#include "validation/import/torch_call.hpp"

namespace warpline::torch {

enum class OperatorRole : std::uint8_t {
  wrapper,   ///< a view, or an operator that only calls others, so its arguments do not matter
  plain,     ///< any other aten operator; it owns only the kernels that it launches itself
  product,   ///< a GEMM, convolution or attention; it also owns its inner operators' kernels
  function,  ///< an autograd function, whose arguments also describe its backward pass
  backward,  ///< that backward pass
  foreign,   ///< a compiled kernel, or an extension's operator
};

OperatorRole role_of(std::string_view name);

/// The case for a whole call.
Facts case_of(const Call& call);
/// The case for a single kernel, if its call has no case as a whole or it has no operator.
/// `earlier_gemms` counts the call's GEMM kernels before this one.
Facts case_of_kernel(const Call& call, Count earlier_gemms);
/// Whether the call's case depends on non-tensor arguments that the trace lacks.
bool lacks_values(const Call& call);

// In torch_products.cpp.
/// Adds the fields that the mapping sets, if all are in range.
void add_mapping(Facts& facts, const GemmMapping& mapping);
bool is_product(std::string_view name);
Facts product_case(const Call& call);
Facts triton_product_case(const Call& call);
bool is_linear_function(std::string_view name);
/// One GEMM of a linear layer's autograd function.
Facts linear_function_case(const Call& call, Count earlier_gemms);

// In torch_convolutions.cpp.
bool is_convolution(std::string_view name);
Facts convolution_case(const Call& call);

// In torch_attention.cpp.
bool is_attention(std::string_view name);
Facts attention_case(const Call& call);
bool lacks_mask(const Call& call);

// In torch_tensors.cpp, torch_indexing.cpp and torch_fused.cpp.
Facts tensor_case(const Call& call);
Facts indexing_case(const Call& call);
Facts triton_case(const Call& call);
Facts foreach_case(const Call& call);
Facts extension_case(const Call& call);
/// The start of a case of `tensor`, with `kernel_count` if the call has several.
Facts tensor_facts(const Call& call, std::string_view function, const Counts& dims,
                   std::string reads, std::string writes = {});
/// An axis as PyTorch takes it, where -1 is the last; nothing if the tensor has no such axis.
std::optional<std::size_t> axis_at(const Call& call, std::size_t place, std::size_t rank);

// In torch_collectives.cpp.
Facts collective_case(const TracedCollective& collective);

}  // namespace warpline::torch
