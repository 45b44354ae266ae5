#include "base/file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.hpp"
#include "base/error.hpp"

namespace warpline {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;
constexpr mode_t kNewFileMode = 0666;  // before the umask

thread_local InputLog* current_log = nullptr;

std::string last_error() { return std::generic_category().message(errno); }

bool names_a_descriptor(std::string_view path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

/// Opens an unnamed file in the folder of `path`; it vanishes if the program is killed. Returns -1
/// on failure.
int open_unnamed(const std::string& path) {
  const fs::path folder = fs::absolute(path).parent_path();
  const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode);
  if (descriptor >= 0) return descriptor;
  std::string name = path + ".XXXXXX";  // NFS, among others, lacks O_TMPFILE
  const int named = ::mkostemp(name.data(), O_CLOEXEC);
  if (named >= 0) ::unlink(name.c_str());
  return named;
}

/// Links an unnamed file at `name`, or else copies it there. Returns false and sets errno on
/// failure.
bool save_as(int unnamed, const std::string& name) {
  const std::string link = fmt::format("/proc/self/fd/{}", unnamed);
  if (::fsync(unnamed) != 0) return false;
  if (::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  const int copy = ::open(name.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (copy < 0) return false;
  off_t offset = 0;
  ssize_t copied = 1;
  while (copied > 0) copied = ::sendfile(copy, unnamed, &offset, kLongestText);
  const bool whole = copied == 0 && ::fsync(copy) == 0;
  return ::close(copy) == 0 && whole;
}

/// Blocks signals to its thread while it exists.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

void check_size(std::uintmax_t bytes, std::size_t most_bytes) {
  constexpr unsigned kMebiBits = 20;
  if (bytes <= most_bytes) return;
  throw InputError(most_bytes == kLongestText
                       ? "it is over the limit of 1 GiB"
                       : fmt::format("it is over the limit of {} MiB", most_bytes >> kMebiBits));
}

std::string read_at_most(std::istream& stream, std::string bytes, std::size_t most_bytes) {
  std::array<char, 1U << 14U> piece{};
  while (stream.read(piece.data(), piece.size()).gcount() > 0) {
    const std::string_view read(piece.data(), static_cast<std::size_t>(stream.gcount()));
    bytes += read;
    check_size(bytes.size(), most_bytes);
    // Stop at NUL bytes that cannot be UTF-16 text, since decode_text() will refuse the file.
    if (read.find(std::string_view("\0\0\0\0", 4)) != std::string_view::npos ||
        (read.find('\0') != std::string_view::npos && !is_utf16(bytes)))
      break;
  }
  return decode_text(bytes);
}

}  // namespace

std::string read_text(std::istream& stream, std::string_view name, std::string_view start) {
  return at_place(name, [&] { return read_at_most(stream, std::string(start), kLongestText); });
}

std::ifstream open_input(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    throw InputError(fmt::format("cannot read '{}': it is a folder", path));
  }
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError(fmt::format("cannot read '{}': {}", path, last_error()));
  InputLog::note(path);
  return stream;
}

std::string read_text(const std::string& path) { return read_text(path, kLongestText); }

std::string read_text(const std::string& path, std::size_t most_bytes) {
  std::ifstream stream = open_input(path);
  return at_place(path, [&] {
    std::error_code has_no_size;  // as a pipe
    const std::uintmax_t size = fs::file_size(path, has_no_size);
    std::string bytes;
    if (!has_no_size) {
      check_size(size, most_bytes);
      bytes.reserve(size);
    }
    return read_at_most(stream, std::move(bytes), most_bytes);
  });
}

InputLog::InputLog() : outer_(std::exchange(current_log, this)) {}
InputLog::~InputLog() { current_log = outer_; }

void InputLog::note(const std::string& path) {
  if (current_log != nullptr) current_log->paths_.insert(path);
}

void InputLog::note_warnings(const std::string& path, std::vector<std::string> warnings) {
  if (current_log != nullptr) current_log->warnings_[path] = std::move(warnings);
}

InputLog::Warnings InputLog::take_warnings() {
  return current_log == nullptr ? Warnings() : std::exchange(current_log->warnings_, {});
}

bool InputLog::holds(const std::string& path) {
  std::error_code ignored;
  return current_log != nullptr && std::ranges::any_of(current_log->paths_, [&](const auto& input) {
           return fs::is_regular_file(input, ignored) && fs::equivalent(input, path, ignored);
         });
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  is_device_ = path_.empty() || (fs::exists(status) && !fs::is_regular_file(status)) ||
               names_a_descriptor(path_);
  // Replace a symbolic link's target, so that the link itself survives.
  for (int hops = 0; !is_device_ && hops < kMostLinks && fs::is_symlink(path_, ignored); ++hops)
    path_ = fs::path(path_).parent_path() / fs::read_symlink(path_);
  descriptor_ =
      is_device_ ? ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC) : open_unnamed(path_);
  if (descriptor_ < 0) throw InputError(fmt::format("cannot write '{}': {}", path_, last_error()));
}

AtomicFile::~AtomicFile() { ::close(descriptor_); }

void AtomicFile::write(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor_, text.data(), text.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::commit() {
  if (is_device_) return;
  const HeldSignals held;  // so that a signal cannot leave the .part file behind
  const std::string draft = fmt::format("{}.{}.part", path_, ::getpid());
  if (save_as(descriptor_, draft)) {
    struct stat old {};
    if (::stat(path_.c_str(), &old) == 0) ::chmod(draft.c_str(), old.st_mode);
    if (::rename(draft.c_str(), path_.c_str()) == 0) return;
  }
  const int cause = errno;
  ::unlink(draft.c_str());
  errno = cause;
  fail();
}

void AtomicFile::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot write '{}'", path_));
}

}  // namespace warpline
