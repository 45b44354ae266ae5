// Reading users' files, and writing files whole or not at all.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace warpline {

/// The most bytes that read_text() accepts.
inline constexpr std::size_t kLongestText = std::size_t{1} << 30U;

/// The most bytes of a file that describes a model, a GPU or a recipe.
inline constexpr std::size_t kLongestDescription = std::size_t{64} << 20U;
/// Parsing TOML takes up to 50 bytes of memory for each byte of text.
inline constexpr std::size_t kLongestToml = std::size_t{8} << 20U;

/// Opens a file as raw bytes. Throws an InputError that names the file.
std::ifstream open_input(const std::string& path);

/// The file's text, decoded as decode_text() does. Throws an InputError that names the file.
std::string read_text(const std::string& path);
/// The same with a lower limit. A longer file is refused before it is read.
std::string read_text(const std::string& path, std::size_t most_bytes);
/// `start` is the bytes that have already been taken from the stream.
std::string read_text(std::istream& stream, std::string_view name, std::string_view start = {});

/// Logs the files that its thread reads while it exists, so that no output overwrites an input.
class InputLog {
 public:
  InputLog();
  InputLog(const InputLog&) = delete;
  InputLog& operator=(const InputLog&) = delete;
  ~InputLog();

  static void note(const std::string& path);
  [[nodiscard]] static bool holds(const std::string& path);

  using Warnings = std::map<std::string, std::vector<std::string>>;  ///< by path
  /// Stores warnings about a file, for a loader that has no other way to reach the user.
  static void note_warnings(const std::string& path, std::vector<std::string> warnings);
  [[nodiscard]] static Warnings take_warnings();

 private:
  std::set<std::string> paths_;
  InputLog* outer_;
  Warnings warnings_;
};

/// An output file that appears only on commit(). Until then, any earlier file of that name is
/// intact. An unwritable path throws InputError, and later failures throw std::system_error.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view text);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  bool is_device_ = false;  ///< a device or pipe is written in place
  int descriptor_ = -1;
};

}  // namespace warpline
