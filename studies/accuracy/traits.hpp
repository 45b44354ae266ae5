// The properties by which a case is matched with measurements: its family, mode and sizes.
#pragma once

#include "studies/accuracy/family.hpp"

namespace warpline {

/// Decades of time, from under 10 us to over 10 ms.
inline constexpr std::size_t kSizeClasses = 5;
std::size_t size_class(double seconds);

/// A library changes its algorithm with this size, so values between two measured ones do not count
/// as measured.
inline constexpr std::string_view kListedSize = "gpus";

/// What tells measured cases apart. The first five are as in Lowered.
struct Traits {
  std::string_view impl;
  DataType dtype = DataType::bf16;
  std::string_view regime;
  std::string_view mask;
  Count head_dim = 0;
  std::string_view family;
  /// The flag that adds a kernel before the main one, if the operation has one in this type.
  std::string_view helper;
  bool with_helper = false;
  DataType input = DataType::bf16;               ///< of attention's queries; otherwise dtype
  bool plain = true;                             ///< as Lowered::plain
  std::span<const std::string_view> size_names;  ///< the same for every case of an operation
  std::array<double, 9> sizes{};
};

Traits traits_of(const Case& item, const Lowered& lowered);

}  // namespace warpline
