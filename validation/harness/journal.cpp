#include "validation/harness/journal.hpp"

#include <filesystem>
#include <fstream>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/file.hpp"

namespace warpline {

Journal::Journal(std::string path, bool resume, std::string header, std::ostream& out)
    : path_(std::move(path)), header_(std::move(header)), out_(out) {
  if (path_.empty() && resume) throw InputError("--resume needs -o FILE");
  if (path_.empty()) return;
  if (InputLog::holds(path_))
    throw InputError(fmt::format("output '{}' is the input; name a new file", path_));
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path_, ignored) &&
      !std::filesystem::is_empty(path_, ignored)) {
    if (!resume)
      throw InputError(
          fmt::format("'{}' exists; add --resume to go on with it, or name a new file", path_));
    std::ifstream file = open_input(path_);
    // A last line with no end was cut short, and is written over.
    for (std::string line; std::getline(file, line) && !file.eof(); size_ += line.size() + 1)
      earlier_.insert(line + '\n');
    if (!take_earlier(std::exchange(header_, {})))
      throw InputError(
          fmt::format("'{}' has other columns than these cases give; name a new file", path_));
  }
  constexpr mode_t kMode = 0666;
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kMode);
  if (descriptor_ < 0 || (size_ > 0 && ::ftruncate(descriptor_, static_cast<off_t>(size_)) != 0))
    throw InputError(
        fmt::format("cannot write '{}': {}", path_, std::generic_category().message(errno)));
}

Journal::~Journal() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool Journal::take_earlier(const std::string& start) {
  const auto found = earlier_.lower_bound(start);
  if (found == earlier_.end() || !found->starts_with(start)) return false;
  earlier_.erase(found);
  return true;
}

void Journal::append(const std::string& row) { write(std::exchange(header_, {}) + row); }

void Journal::write(const std::string& text) {
  if (path_.empty()) {
    if (!(out_ << text).flush())
      throw std::system_error(errno, std::generic_category(), "cannot write the output");
    return;
  }
  errno = ENOSPC;  // what a short write means
  if (::write(descriptor_, text.data(), text.size()) == std::ssize(text) &&
      (::fsync(descriptor_) == 0 || errno == EINVAL)) {
    size_ += text.size();
    return;
  }
  const int cause = errno;
  const bool restored = ::ftruncate(descriptor_, static_cast<off_t>(size_)) == 0;
  throw std::system_error(cause, std::generic_category(),
                          fmt::format("cannot write '{}'{}", path_,
                                      restored ? "" : ", whose last row may be cut short"));
}

}  // namespace warpline
