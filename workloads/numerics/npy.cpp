#include "workloads/numerics/npy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <limits>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/interrupt.hpp"

namespace warpline {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::uint64_t kLongestHeader = 1 << 16;
constexpr std::size_t kLongestQuote = 40;

/// The bytes as an unsigned number.
std::uint64_t bits_of(std::string_view bytes, bool big_endian = false) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bits = bits << 8U | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return bits;
}

float from_half(std::uint32_t bits) {
  constexpr std::uint32_t kInfinity = 0x7C00U;
  const std::uint32_t magnitude = bits & 0x7FFFU;
  // In a float's fields, a half is 2^112 times too small.
  const float value = magnitude < kInfinity    ? std::bit_cast<float>(magnitude << 13U) * 0x1p112F
                      : magnitude == kInfinity ? std::numeric_limits<float>::infinity()
                                               : std::numeric_limits<float>::quiet_NaN();
  return bits == magnitude ? value : -value;
}

/// An element's type, from a `descr` such as "<f4".
struct Element {
  explicit Element(std::string_view descr) : big_endian(descr.starts_with('>')) {
    const std::string_view type = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
    if (!contains(Names{"f2", "f4", "f8", "V2"}, type)) {
      throw InputError(fmt::format(
          "its type '{}' is not supported; save float16, bfloat16, float32 or float64 values",
          descr.substr(0, kLongestQuote)));
    }
    bytes = as_size(type[1] - '0');
    brain = type[0] == 'V';
  }

  /// A double beyond a float's range becomes an infinity.
  [[nodiscard]] float value(std::string_view stored) const {
    const std::uint64_t bits = bits_of(stored, big_endian);
    const auto word = static_cast<std::uint32_t>(bits);
    if (bytes == sizeof(double)) return static_cast<float>(std::bit_cast<double>(bits));
    if (bytes == sizeof(float)) return std::bit_cast<float>(word);
    return brain ? std::bit_cast<float>(word << 16U) : from_half(word);
  }

  bool big_endian;
  bool brain = false;
  std::size_t bytes = 0;
};

/// Up to `count` bytes.
std::string take(std::istream& stream, std::size_t count) {
  std::string bytes(count, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(as_size(stream.gcount()));
  return bytes;
}

/// A Python dictionary, as text.
std::string read_header(std::istream& stream) {
  const std::string start = take(stream, kMagic.size() + 2);
  if (start.empty()) throw InputError("the file is empty");
  if (start.starts_with("PK"))
    throw InputError(
        "this is a zip archive, as .npz and .pt files are; save one array with numpy.save");
  if (!kMagic.starts_with(std::string_view(start).substr(0, kMagic.size())))
    throw InputError("this is not a .npy file");
  const int version =
      start.size() > kMagic.size() ? static_cast<unsigned char>(start[kMagic.size()]) : 1;
  if (version < 1 || version > 3)
    throw InputError(fmt::format("version '{}' of the .npy format is not supported", version));
  const std::uint64_t length = bits_of(take(stream, version == 1 ? 2 : 4));
  if (length > kLongestHeader)
    throw InputError(fmt::format("its header of '{}' bytes is over the limit of 64 KiB", length));
  std::string header = take(stream, length);
  if (!stream) throw InputError("the file is truncated within its header");
  std::ranges::replace(header, '"', '\'');
  return header;
}

/// What follows the key and its colon.
std::string_view entry(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(fmt::format("'{}'", key)));
  if (colon == std::string_view::npos) throw InputError(fmt::format("its header has no {}", key));
  return trim(header.substr(colon + 1));
}

Counts shape_of(std::string_view header) {
  const std::string_view text = entry(header, "shape");
  const std::string_view tuple = text.substr(0, text.find(')'));
  Counts shape;
  double elements = 1;
  for (std::string_view side : split(tuple.substr(tuple.starts_with('(') ? 1 : 0), ',')) {
    if (side.ends_with('L')) side.remove_suffix(1);  // as Python 2 wrote it
    if (side.empty()) continue;
    const double number = parse_number(side).value_or(-1);
    elements *= number;
    if (number < 1 || number != std::floor(number) || elements > real(kMostTensorElements)) {
      throw InputError(fmt::format("its shape '{})' {}", tuple.substr(0, kLongestQuote),
                                   number == 0  ? "holds no elements"
                                   : number < 1 ? "is not valid"
                                                : "is over the limit of 2^28 elements"));
    }
    shape.push_back(static_cast<Count>(number));
  }
  if (shape.empty()) throw InputError("it holds a single number, and no tensor");
  return shape;
}

Tensor read_values(std::istream& stream, const Element& element, Count rows, Count columns) {
  constexpr std::size_t kBatch = 1 << 16;
  Tensor tensor(rows, columns);
  for (std::size_t first = 0, all = tensor.values.size(); first < all; first += kBatch) {
    InterruptCheck::poll();
    const std::size_t count = std::min(kBatch, all - first);
    const std::string bytes = take(stream, count * element.bytes);
    if (!stream) {
      throw InputError(
          fmt::format("the file is truncated: its shape needs {} bytes of data, and it has {}",
                      all * element.bytes, first * element.bytes + bytes.size()));
    }
    for (std::size_t i = 0; i < count; ++i) {
      const float value = element.value({&bytes[i * element.bytes], element.bytes});
      if (std::isfinite(value)) {
        tensor.values[first + i] = value;
      } else {
        ++(std::isnan(value) ? tensor.nans : tensor.infinities);
      }
    }
  }
  return tensor;
}

/// Converts Fortran order to C order.
void reorder(std::vector<float>& values, const Counts& shape) {
  const std::vector<float> stored = values;
  for (Count from = 0; from < std::ssize(stored); ++from) {
    Count rest = from;
    Count to = 0;
    for (const Count side : shape) {
      to = to * side + rest % side;
      rest /= side;
    }
    values[as_size(to)] = stored[as_size(from)];
  }
}

}  // namespace

Tensor read_npy(const std::string& path) {
  std::ifstream stream = open_input(path);
  return at_place(path, [&] {
    const std::string header = read_header(stream);
    const std::string_view descr = entry(header, "descr");
    if (!descr.starts_with('\'')) throw InputError("it holds records, and not plain numbers");
    const Element element(descr.substr(1, descr.find('\'', 1) - 1));
    const Counts shape = shape_of(header);
    Count rows = 1;
    for (const Count side : std::span(shape).first(shape.size() - 1)) rows *= side;
    Tensor tensor = read_values(stream, element, rows, shape.back());
    if (entry(header, "fortran_order").starts_with("True")) reorder(tensor.values, shape);
    return tensor;
  });
}

}  // namespace warpline
