// The line of a value in a JSON file, for callers whose errors carry no key.
#pragma once

#include "base/json_line.hpp"

namespace warpline {

/// As json_line(), for a message that starts with the value's path.
inline std::string json_place(std::string_view file, std::string_view json,
                              std::string_view message) {
  return json_line(file, json, message.substr(0, message.find_first_of(" :")));
}

/// Runs `action`. An InputError from it gets the file and the line as a prefix.
template <class Action>
decltype(auto) at_json(std::string_view file, std::string_view json, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(json_place(file, json, error.what()) + ": " + error.what(), error.key());
  }
}

}  // namespace warpline
