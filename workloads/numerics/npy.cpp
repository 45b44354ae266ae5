#include "workloads/numerics/npy.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <sstream>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/interrupt.hpp"

namespace warpline {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::uint64_t kLongestHeader = 1 << 16;
constexpr std::size_t kLongestQuote = 40;

/// An element's type, from a `descr` such as "<f4". Nothing if it is no integer or float.
std::optional<StoredType> type_of_descr(std::string_view descr) {
  using enum StoredType::Kind;
  const std::string_view type = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
  if (!contains(Names{"f2", "f4", "f8", "V2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"},
                type))
    return std::nullopt;
  const StoredType::Kind integer = type[0] == 'i' ? signed_integer : unsigned_integer;
  const StoredType::Kind floating = type[0] == 'V' ? bfloat : ieee_float;
  return StoredType{type[0] == 'i' || type[0] == 'u' ? integer : floating, as_size(type[1] - '0'),
                    descr.starts_with('>')};
}

/// A Python dictionary, as text.
std::string read_header(std::istream& stream) {
  const std::string start = read_bytes(stream, kMagic.size() + 2);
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
  const std::uint64_t length = bits_of(read_bytes(stream, version == 1 ? 2 : 4));
  if (length > kLongestHeader)
    throw InputError(fmt::format("its header of '{}' bytes is over the limit of 64 KiB", length));
  std::string header = read_bytes(stream, length);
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

StoredType element_type(std::string_view header, bool takes_integers) {
  const std::string_view quoted = entry(header, "descr");
  if (!quoted.starts_with('\'')) throw InputError("it holds records, and not plain numbers");
  const std::string_view descr = quoted.substr(1, quoted.find('\'', 1) - 1);
  const std::optional<StoredType> type = type_of_descr(descr);
  if (type && (takes_integers || !type->is_integer())) return *type;
  throw InputError(fmt::format(
      "its type '{}' is not supported; save {}", descr.substr(0, kLongestQuote),
      takes_integers ? "one array of integers" : "float16, bfloat16, float32 or float64 values"));
}

bool has_fortran_order(std::string_view header) {
  return entry(header, "fortran_order").starts_with("True");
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

Tensor read_values(std::istream& stream, const StoredType& element, Count rows, Count columns) {
  constexpr std::size_t kBatch = 1 << 16;
  Tensor tensor(rows, columns);
  for (std::size_t first = 0, all = tensor.values.size(); first < all; first += kBatch) {
    InterruptCheck::poll();
    const std::size_t count = std::min(kBatch, all - first);
    const std::string bytes = read_bytes(stream, count * element.bytes);
    if (!stream) {
      throw InputError(
          fmt::format("the file is truncated: its shape needs {} bytes of data, and it has {}",
                      all * element.bytes, first * element.bytes + bytes.size()));
    }
    for (std::size_t i = 0; i < count; ++i) {
      // A double beyond a float's range becomes an infinity.
      const auto value =
          static_cast<float>(element.value({&bytes[i * element.bytes], element.bytes}));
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
    const StoredType element = element_type(header, false);
    const Counts shape = shape_of(header);
    Count rows = 1;
    for (const Count side : std::span(shape).first(shape.size() - 1)) rows *= side;
    Tensor tensor = read_values(stream, element, rows, shape.back());
    if (has_fortran_order(header)) reorder(tensor.values, shape);
    return tensor;
  });
}

bool is_npy(std::string_view start) { return start.starts_with(kMagic); }

StoredArray parse_npy(std::string bytes) {
  std::istringstream start(bytes.substr(0, 2 * kLongestHeader));
  const std::string header = read_header(start);
  bytes.erase(0, as_size(std::streamoff(start.tellg())));
  StoredArray array{std::move(bytes), element_type(header, true), shape_of(header)};
  const std::size_t axes = array.shape.size();
  const bool first_is_fastest = has_fortran_order(header);
  array.strides.resize(axes);
  Count stride = 1;
  for (std::size_t i = 0; i < axes; ++i) {
    const std::size_t axis = first_is_fastest ? i : axes - 1 - i;
    array.strides[axis] = stride;
    stride *= array.shape[axis];
  }
  array.check();
  return array;
}

}  // namespace warpline
