// The members of a zip archive that is in memory, as PyTorch's .pt and NumPy's .npz files are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpline {

/// It reads zip64, and members that are stored or deflated. It refers to the bytes that it is
/// given. Every function throws InputError if they are truncated or damaged.
class ZipArchive {
 public:
  struct Member {
    std::string_view name;
    std::uint64_t flags = 0;
    std::uint64_t method = 0;
    std::uint64_t checksum = 0;
    std::uint64_t packed_size = 0;
    std::uint64_t size = 0;
    std::uint64_t header_offset = 0;
  };

  static bool starts(std::string_view bytes);

  explicit ZipArchive(std::string_view bytes);

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  /// Nothing if there is no member of that name.
  [[nodiscard]] const Member* find(std::string_view name) const;
  /// A member over `most_bytes` is refused before it is unpacked.
  [[nodiscard]] std::string read(const Member& member, std::size_t most_bytes) const;

 private:
  std::string_view bytes_;
  std::vector<Member> members_;
};

}  // namespace warpline
