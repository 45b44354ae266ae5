// The records and their offsets are those of PKWARE's APPNOTE.TXT.
#include "workloads/routing/zip_archive.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <zlib.h>

#include "base/error.hpp"
#include "workloads/numerics/stored_array.hpp"

namespace warpline {
namespace {

constexpr std::string_view kMemberMark = "PK\3\4";
constexpr std::string_view kEntryMark = "PK\1\2";
constexpr std::string_view kEndMark = "PK\5\6";
constexpr std::string_view kWideEndMark = "PK\6\6";
constexpr std::string_view kLocatorMark = "PK\6\7";
constexpr std::size_t kMemberHeaderBytes = 30;
constexpr std::size_t kEntryBytes = 46;
constexpr std::size_t kEndBytes = 22;
constexpr std::size_t kLocatorBytes = 20;
constexpr std::uint64_t kMostMembers = 1 << 22;

[[noreturn]] void refuse_as_damaged(std::string_view part) {
  throw InputError(fmt::format("the zip archive is damaged in {}", part));
}

std::string_view zip_slice(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  if (offset > bytes.size() || count > bytes.size() - offset)
    throw InputError("the zip archive is truncated or damaged: a record lies beyond its end");
  return bytes.substr(offset, count);
}

std::uint64_t zip_number(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  return bits_of(zip_slice(bytes, offset, count));
}

/// The list of members, which the archive's last record points to.
std::string_view directory_of(std::string_view bytes) {
  const std::size_t end = bytes.size() < kEndBytes
                              ? std::string_view::npos
                              : bytes.rfind(kEndMark, bytes.size() - kEndBytes);
  if (end == std::string_view::npos)
    throw InputError("the file is truncated: the zip archive lacks its list of members");
  if (end < kLocatorBytes || !bytes.substr(end - kLocatorBytes).starts_with(kLocatorMark))
    return zip_slice(bytes, zip_number(bytes, end + 16, 4), zip_number(bytes, end + 12, 4));
  const std::string_view wide = zip_slice(bytes, zip_number(bytes, end - kLocatorBytes + 8, 8), 56);
  if (!wide.starts_with(kWideEndMark)) refuse_as_damaged("its last record");
  return zip_slice(bytes, zip_number(wide, 48, 8), zip_number(wide, 40, 8));
}

/// A 32-bit field of all ones stands for a 64-bit one, in the extra block with id 1.
void widen_fields(ZipArchive::Member& member, std::string_view blocks) {
  constexpr std::uint64_t kElsewhere = 0xFFFFFFFF;
  while (blocks.size() >= 4 && zip_number(blocks, 0, 2) != 1)
    blocks.remove_prefix(std::min<std::size_t>(4 + zip_number(blocks, 2, 2), blocks.size()));
  std::uint64_t offset = 4;
  for (std::uint64_t* field : {&member.size, &member.packed_size, &member.header_offset}) {
    if (*field != kElsewhere) continue;
    *field = zip_number(blocks, offset, 8);
    offset += 8;
  }
}

/// Both sizes fit in 32 bits.
std::string inflated(std::string_view packed, const ZipArchive::Member& member) {
  constexpr std::uint64_t kBestRatio = 1032;  // that deflate can reach
  if (member.size > kBestRatio * packed.size()) refuse_as_damaged("a compressed member");
  std::string bytes(member.size, '\0');
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  if (!whole) refuse_as_damaged("a compressed member");
  return bytes;
}

}  // namespace

bool ZipArchive::starts(std::string_view bytes) { return bytes.starts_with(kMemberMark); }

ZipArchive::ZipArchive(std::string_view bytes) : bytes_(bytes) {
  for (std::string_view entry = directory_of(bytes); !entry.empty();) {
    if (!entry.starts_with(kEntryMark)) refuse_as_damaged("its list of members");
    if (members_.size() == kMostMembers)
      throw InputError("the zip archive is over the limit of 2^22 members");
    Member& member = members_.emplace_back(
        Member{.name = zip_slice(entry, kEntryBytes, zip_number(entry, 28, 2)),
               .flags = zip_number(entry, 8, 2),
               .method = zip_number(entry, 10, 2),
               .checksum = zip_number(entry, 16, 4),
               .packed_size = zip_number(entry, 20, 4),
               .size = zip_number(entry, 24, 4),
               .header_offset = zip_number(entry, 42, 4)});
    const std::size_t named = kEntryBytes + member.name.size();
    const std::string_view blocks = zip_slice(entry, named, zip_number(entry, 30, 2));
    widen_fields(member, blocks);
    const std::string_view comment =
        zip_slice(entry, named + blocks.size(), zip_number(entry, 32, 2));
    entry.remove_prefix(named + blocks.size() + comment.size());
  }
}

const ZipArchive::Member* ZipArchive::find(std::string_view name) const {
  const auto found = std::ranges::find(members_, name, &Member::name);
  return found == members_.end() ? nullptr : &*found;
}

std::string ZipArchive::read(const Member& member, std::size_t most_bytes) const {
  if (std::max(member.size, member.packed_size) > most_bytes) {
    throw InputError(fmt::format("a member of {} bytes is over the limit of {} MiB",
                                 std::max(member.size, member.packed_size), most_bytes >> 20U));
  }
  if ((member.flags & 1U) != 0) throw InputError("the zip archive is encrypted");
  if (member.method != 0 && member.method != Z_DEFLATED) {
    throw InputError(fmt::format(
        "the zip archive has compression method {}; only stored and deflated members are read",
        member.method));
  }
  const std::string_view header = zip_slice(bytes_, member.header_offset, kMemberHeaderBytes);
  if (!starts(header)) refuse_as_damaged("a member's header");
  const std::uint64_t start =
      member.header_offset + header.size() + zip_number(header, 26, 2) + zip_number(header, 28, 2);
  const std::string_view packed = zip_slice(bytes_, start, member.packed_size);
  std::string bytes = member.method == 0 ? std::string(packed) : inflated(packed, member);
  // torch.save can be told to leave its checksums 0.
  if (member.checksum != 0 &&
      member.checksum != crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()))
    refuse_as_damaged("a member, whose checksum is wrong");
  return bytes;
}

}  // namespace warpline
