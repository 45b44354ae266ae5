#include "tests/support/files.hpp"

#include <cstdlib>
#include <fstream>

#include "base/error.hpp"

namespace warpline {

namespace fs = std::filesystem;

std::string in_root(std::string_view path) { return fs::path(WARPLINE_ROOT) / path; }

Scratch::Scratch() {
  std::string pattern = fs::temp_directory_path() / "warpline-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  folder_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Scratch::write(std::string_view name, std::string_view text) const {
  fs::create_directories((folder_ / name).parent_path());
  std::ofstream(path(name), std::ios::binary) << text;
  return path(name);
}

std::size_t Scratch::file_count() const {
  return static_cast<std::size_t>(std::distance(fs::directory_iterator(folder_), {}));
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string error_key_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.key();
  }
  return "no error";
}

}  // namespace warpline
