// Where in a JSON file an error lies, which the parser does not keep.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace warpline {

/// "FILE, line N", for a message that starts with a value's path, as "counts[1][2] must be..."
/// does. The path may leave out the objects around its key. Just the file, if no value has that
/// path.
std::string json_place(std::string_view file, std::string_view json, std::string_view message);

/// As at_place(), with that place.
template <class Action>
decltype(auto) at_json(std::string_view file, std::string_view json, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(json_place(file, json, error.what()) + ": " + error.what());
  }
}

}  // namespace warpline
