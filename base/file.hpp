// Reading users' files, and writing files whole or not at all.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <set>
#include <string>
#include <string_view>

namespace warpline {

/// The most bytes that read_text() accepts.
inline constexpr std::size_t kLongestText = std::size_t{1} << 30U;

/// Opens a file as raw bytes. Throws an InputError that names the file.
std::ifstream open_input(const std::string& path);

/// The file's text, decoded as decode_text() does. Throws an InputError that names the file.
std::string read_text(const std::string& path);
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

 private:
  std::set<std::string> paths_;
  InputLog* outer_;
};

/// A file that takes its name only on commit(). Until then any earlier file of that name stands.
/// Failures throw std::system_error; a path that cannot be written to throws InputError.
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
