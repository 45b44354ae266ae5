#include "workloads/numerics/stored_array.hpp"

#include <bit>
#include <istream>
#include <limits>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workloads/numerics/tensor.hpp"

namespace warpline {
namespace {

float from_half(std::uint32_t bits) {
  constexpr std::uint32_t kInfinity = 0x7C00U;
  const std::uint32_t magnitude = bits & 0x7FFFU;
  // In a float's fields, a half is 2^112 times too small.
  const float value = magnitude < kInfinity    ? std::bit_cast<float>(magnitude << 13U) * 0x1p112F
                      : magnitude == kInfinity ? std::numeric_limits<float>::infinity()
                                               : std::numeric_limits<float>::quiet_NaN();
  return bits == magnitude ? value : -value;
}

}  // namespace

std::string read_bytes(std::istream& stream, std::size_t count) {
  std::string bytes(count, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(as_size(stream.gcount()));
  return bytes;
}

std::uint64_t bits_of(std::string_view bytes, bool big_endian) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bits = bits << 8U | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return bits;
}

double StoredType::value(std::string_view stored) const {
  const std::uint64_t bits = bits_of(stored, big_endian);
  if (kind == Kind::unsigned_integer) return static_cast<double>(bits);
  if (kind == Kind::signed_integer) {
    const std::uint64_t sign = std::uint64_t{1} << (8 * bytes - 1);
    return static_cast<double>(std::bit_cast<std::int64_t>((bits ^ sign) - sign));
  }
  const auto word = static_cast<std::uint32_t>(bits);
  if (bytes == sizeof(double)) return std::bit_cast<double>(bits);
  if (bytes == sizeof(float)) return std::bit_cast<float>(word);
  return kind == Kind::bfloat ? std::bit_cast<float>(word << 16U) : from_half(word);
}

void StoredArray::check() const {
  if (strides.size() != shape.size()) {
    throw InputError(fmt::format("its shape {} does not go with its {}", shape_text(),
                                 counted(std::ssize(strides), "stride")));
  }
  // Doubles hold these sums exactly as far as any file reaches, and do not overflow beyond it.
  double elements = 1;
  double last = real(offset);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0 || strides[axis] < 0 || offset < 0)
      throw InputError("it has a negative length, stride or offset");
    if (shape[axis] == 0)
      throw InputError(fmt::format("its shape {} holds no elements", shape_text()));
    elements *= real(shape[axis]);
    last += real(shape[axis] - 1) * real(strides[axis]);
  }
  if (elements > real(kMostTensorElements))
    throw InputError(fmt::format("its shape {} is over the limit of 2^28 elements", shape_text()));
  const double needed = (last + 1) * static_cast<double>(type.bytes);
  if (needed <= static_cast<double>(bytes.size())) return;
  throw InputError(
      fmt::format("the file is truncated: its shape needs {:.0f} bytes of data, and it has {}",
                  needed, bytes.size()));
}

void StoredArray::make_three_dimensional() {
  while (shape.size() < 3) {
    shape.insert(shape.begin(), 1);
    strides.insert(strides.begin(), 0);
  }
}

std::string StoredArray::shape_text() const {
  constexpr std::size_t kMostShown = 8;
  const auto shown = std::span(shape).first(std::min(shape.size(), kMostShown));
  return fmt::format("({}{})", fmt::join(shown, ", "), shown.size() < shape.size() ? ", ..." : "");
}

}  // namespace warpline
