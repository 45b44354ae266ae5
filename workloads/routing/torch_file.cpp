#include "workloads/routing/torch_file.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"

namespace warpline {
namespace {

constexpr std::string_view kPickleName = "data.pkl";

/// A type has a class of storage, or else only a dtype's name.
struct TorchType {
  std::string_view storage;
  std::string_view dtype;
  StoredType::Kind kind;
  std::size_t bytes;
};

constexpr std::array<TorchType, 12> kTorchTypes{{
    {"CharStorage", "int8", StoredType::Kind::signed_integer, 1},
    {"ShortStorage", "int16", StoredType::Kind::signed_integer, 2},
    {"IntStorage", "int32", StoredType::Kind::signed_integer, 4},
    {"LongStorage", "int64", StoredType::Kind::signed_integer, 8},
    {"ByteStorage", "uint8", StoredType::Kind::unsigned_integer, 1},
    {"uint16", "uint16", StoredType::Kind::unsigned_integer, 2},
    {"uint32", "uint32", StoredType::Kind::unsigned_integer, 4},
    {"uint64", "uint64", StoredType::Kind::unsigned_integer, 8},
    {"BFloat16Storage", "bfloat16", StoredType::Kind::bfloat, 2},
    {"HalfStorage", "float16", StoredType::Kind::ieee_float, 2},
    {"FloatStorage", "float32", StoredType::Kind::ieee_float, 4},
    {"DoubleStorage", "float64", StoredType::Kind::ieee_float, 8},
}};

const PickledValue& tensor_part(const PickledValue& whole, std::size_t place,
                                PickledValue::Kind kind) {
  if (place < whole.items.size() && whole.items[place]->kind == kind) return *whole.items[place];
  throw InputError("its tensor is not described as torch.save describes one");
}

Counts tensor_numbers(const PickledValue& tuple) {
  Counts numbers;
  for (std::size_t i = 0; i < tuple.items.size(); ++i)
    numbers.push_back(tensor_part(tuple, i, PickledValue::Kind::integer).number);
  return numbers;
}

StoredType torch_type_named(std::string_view name) {
  for (const TorchType& type : kTorchTypes) {
    if (name == type.storage || name == type.dtype) return {type.kind, type.bytes};
  }
  constexpr std::size_t kLongestName = 40;
  throw InputError(fmt::format(
      "its tensor's type '{}' is not supported; save integers, or floats of 16 bits or more",
      name.substr(0, kLongestName)));
}

}  // namespace

const ZipArchive::Member* TorchFile::pickle_in(const ZipArchive& archive) {
  const auto found = std::ranges::find_if(archive.members(), [](const auto& member) {
    return member.name.substr(member.name.rfind('/') + 1) == kPickleName;
  });
  return found == archive.members().end() ? nullptr : &*found;
}

TorchFile::TorchFile(const ZipArchive& archive, const ZipArchive::Member& pickle)
    : archive_(archive),
      folder_(pickle.name.substr(0, pickle.name.size() - kPickleName.size())),
      pickle_bytes_(archive.read(pickle, kLongestDescription)),
      pickle_(pickle_bytes_) {}

bool TorchFile::is_tensor(const PickledValue& value) {
  return value.kind == PickledValue::Kind::call &&
         value.items[0]->text.starts_with("_rebuild_tensor");
}

// The call's arguments are the storage, offset, shape and strides. Version 3 has the dtype as its
// seventh. A storage's id is ("storage", its class, its member's name, the device, its length).
StoredArray TorchFile::tensor(const PickledValue& value) const {
  using enum PickledValue::Kind;
  constexpr std::size_t kDtypePlace = 6;
  if (!is_tensor(value)) throw InputError("it is not a plain, dense tensor");
  const PickledValue& arguments = tensor_part(value, 1, sequence);
  const PickledValue& id = tensor_part(tensor_part(arguments, 0, external), 0, sequence);
  const bool has_dtype = value.items[0]->text == "_rebuild_tensor_v3";
  StoredArray array{
      .type = torch_type_named(
          (has_dtype ? tensor_part(arguments, kDtypePlace, global) : tensor_part(id, 1, global))
              .text),
      .shape = tensor_numbers(tensor_part(arguments, 2, sequence)),
      .strides = tensor_numbers(tensor_part(arguments, 3, sequence)),
      .offset = tensor_part(arguments, 1, integer).number};
  if (const auto* order = archive_.find(folder_ + "byteorder"))
    array.type.big_endian = archive_.read(*order, kLongestDescription) == "big";
  const auto* storage =
      archive_.find(fmt::format("{}data/{}", folder_, tensor_part(id, 2, text).text));
  if (storage == nullptr) throw InputError("the archive lacks the member with its data");
  array.bytes = archive_.read(*storage, kLongestText);
  array.check();
  return array;
}

}  // namespace warpline
