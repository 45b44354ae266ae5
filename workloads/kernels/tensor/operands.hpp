// A tensor operator's operands, the order in which its threads walk them, and the bytes they touch.
//
// A list of operands is written as "bf16+bf16@0x0x1+fp32*64". A bare type is a dense tensor of the
// operator's dims. After @ come strides, in elements, one for each dim; 0 broadcasts. After * comes
// the element count of a dense tensor of another size.
#pragma once

#include "workloads/kernels/tensor/vocabulary.hpp"

namespace warpline {

/// "16x559" gives 16 and 559. Throws an InputError that names the parameter.
Counts parse_extents(std::string_view parameter, std::string_view text, Count least = 1);
double product_of(std::span<const Count> extents);

/// Bytes of one element of "bf16", "int64" and the like; 0 for an unknown name.
double operand_type_bytes(std::string_view type);

struct Operand {
  double element_bytes = 0;
  Counts strides;           ///< empty if it has a size of its own
  double own_elements = 0;  ///< 0 if it has strides
};

/// A checked problem, with its defaults filled in.
class TensorShape {
 public:
  /// Throws InputError.
  explicit TensorShape(const TensorKernel& problem);

  Counts dims;
  double elements = 0;
  std::vector<Operand> reads;
  std::vector<Operand> writes;
  Counts axes;

  /// The number of dims after merging those that are contiguous in every operand.
  [[nodiscard]] Count merged_rank() const;
  /// Whether every operand is one run of memory, in the order of the walk.
  [[nodiscard]] bool is_dense() const;
  /// The dimension along which neighbouring threads lie.
  [[nodiscard]] Count fastest_axis() const { return order_.empty() ? 0 : Count(order_.front()); }
  /// The product of the dims in `axes`.
  [[nodiscard]] double axis_elements() const;
  /// Cuts the walk into runs of `run` elements, and sums the bytes that each run touches, in units
  /// of `granule` bytes (such as a sector or a line).
  [[nodiscard]] double touched_bytes(const Operand& operand, double run, double granule) const;
  /// The size of all operands, counting each byte once.
  [[nodiscard]] double bytes() const;

 private:
  void order_dims();

  std::vector<std::size_t> order_;  ///< of the dims above 1, the fastest first
};

}  // namespace warpline
