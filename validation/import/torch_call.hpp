// One call of a PyTorch operator, as a trace records it, and ways to read its arguments. A `place`
// is an argument's position in PyTorch's native_functions.yaml, or in an extension's signature.
#pragma once

#include "validation/import/recording.hpp"
#include "validation/import/trace_events.hpp"

namespace warpline::torch {

/// The place of an argument that an operator does not have.
inline constexpr std::size_t kAbsent = 1000;

/// The column that says what a case takes for granted, because the trace does not record it.
inline constexpr const char* kAssumed = "assumed";

struct TracedKernel {
  std::string name;
  Counts grid;
  Count threads = 0;  ///< of a CTA; 0 if the trace does not say

  /// 0 if the trace does not say.
  [[nodiscard]] double ctas() const;
};

/// A tensor argument. A 0-d tensor has the sizes {1}.
struct Tensor {
  Counts sizes;           ///< empty if the argument is no tensor, or has no elements
  Counts strides;         ///< row-major if the trace has none
  std::string_view type;  ///< as the operation `tensor` names it; empty if unknown

  explicit operator bool() const { return !sizes.empty(); }
  [[nodiscard]] std::size_t rank() const { return sizes.size(); }
  [[nodiscard]] double elements() const;
  [[nodiscard]] bool is_float() const { return type.starts_with("fp") || type == "bf16"; }
  /// As an operand with a size of its own: "bf16*4096".
  [[nodiscard]] std::string sized() const;
};

class Call {
 public:
  /// `count` is the number of kernels that the call launched, and `distinct` the first few
  /// different ones.
  Call(std::string_view operator_name, const OperatorInputs& arguments,
       std::vector<const TracedKernel*> distinct, Count count);

  std::string_view name;
  const OperatorInputs& inputs;
  std::vector<const TracedKernel*> kernels;
  Count launches;

  /// The name without "aten::", and without the underscore of an in-place operator.
  [[nodiscard]] std::string_view stem() const;
  [[nodiscard]] bool is_in_place() const;
  /// Whether any kernel's name, in lower case, has this in it.
  [[nodiscard]] bool runs(std::string_view part) const;
  [[nodiscard]] const std::string& kernel_names() const { return kernel_names_; }

  [[nodiscard]] Tensor tensor(std::size_t place) const;
  /// All tensor arguments, except 0-d ones.
  [[nodiscard]] std::vector<Tensor> tensors() const;
  /// The text of a non-tensor argument; empty if the trace has none.
  [[nodiscard]] std::string_view value(std::size_t place) const;
  /// The numbers in value(): "[4, 0]" gives 4 and 0.
  [[nodiscard]] std::vector<double> numbers(std::size_t place) const;
  /// numbers(), as integers under 2^31.
  [[nodiscard]] Counts counts(std::size_t place) const;
  [[nodiscard]] bool is_flag(std::size_t place) const;
  [[nodiscard]] bool is_true(std::size_t place) const;

 private:
  std::string kernel_names_;
};

bool has(std::string_view text, std::string_view part);
bool has_any(std::string_view text, std::initializer_list<std::string_view> parts);
/// The numbers in a list such as "[4, 0]".
std::vector<double> numbers_in(std::string_view list);
Assignment fact(const char* name, Count value);
/// As in "16x559".
std::string extents_text(std::span<const Count> extents);
Counts row_major_strides(const Counts& sizes);

/// The table's entry whose `name` is that, or nothing.
template <class Table>
const typename Table::value_type* entry_named(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace warpline::torch
