#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace warpline {

/// Something the user gave cannot be used. The message names the cause and the value.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message, std::string key = {})
      : std::runtime_error(message), key_(std::move(key)) {}

  /// The parameter or file key at fault, such as "tp" or "counts[1][2]". It is empty if no single
  /// one is to blame.
  [[nodiscard]] const std::string& key() const { return key_; }

 private:
  std::string key_;
};

/// A parameter with no default was not given.
class MissingInput : public InputError {
 public:
  using InputError::InputError;
};

/// Runs `action`. An InputError from it gets `place` (a file and line, say), if any, as a prefix.
template <class Action>
decltype(auto) at_place(std::string_view place, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    if (place.empty()) throw;
    throw InputError(std::string(place) + ": " + error.what(), error.key());
  }
}

/// As at_place(), where the place is a parameter or a key. The error then carries that key.
template <class Action>
decltype(auto) at_key(std::string_view key, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(std::string(key) + ": " + error.what(), std::string(key));
  }
}

}  // namespace warpline
