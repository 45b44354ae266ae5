#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace warpline {

/// A path in the checkout.
std::string in_root(std::string_view path);

/// A new folder that goes away with the test.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(std::string_view name) const { return folder_ / name; }
  /// Returns the file's path.
  [[nodiscard]] std::string write(std::string_view name, std::string_view text) const;
  [[nodiscard]] std::size_t file_count() const;

 private:
  std::filesystem::path folder_;
};

/// The message of the InputError that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);
/// That error's key, or "no error".
std::string error_key_of(const std::function<void()>& action);

}  // namespace warpline
