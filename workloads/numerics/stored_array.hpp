// An array of numbers as NumPy and PyTorch store it: plain bytes, with a type, a shape and strides.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

#include "base/field.hpp"

namespace warpline {

/// The stream's next bytes, up to `count`.
std::string read_bytes(std::istream& stream, std::size_t count);

/// Up to 8 bytes as an unsigned number.
std::uint64_t bits_of(std::string_view bytes, bool big_endian = false);

struct StoredType {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, ieee_float, bfloat };

  Kind kind = Kind::signed_integer;
  std::size_t bytes = 0;
  bool big_endian = false;

  [[nodiscard]] bool is_integer() const { return kind <= Kind::unsigned_integer; }
  /// `stored` is the element's bytes.
  [[nodiscard]] double value(std::string_view stored) const;
};

struct StoredArray {
  std::string bytes;
  StoredType type;
  Counts shape;
  Counts strides;    ///< in elements
  Count offset = 0;  ///< of the first element, in elements

  /// Throws InputError if there are no elements or over 2^28, or if any lies outside the bytes.
  void check() const;
  /// Adds leading axes of length 1 until there are three.
  void make_three_dimensional();
  /// An element of a checked array with three axes.
  [[nodiscard]] double at(Count i, Count j, Count k) const {
    const Count place = offset + i * strides[0] + j * strides[1] + k * strides[2];
    return type.value(std::string_view(bytes).substr(as_size(place) * type.bytes, type.bytes));
  }
  /// As Python writes it: "(16, 3, 2)".
  [[nodiscard]] std::string shape_text() const;
};

}  // namespace warpline
