// Finds the line of a value in a JSON file, since the JSON parser keeps no line numbers.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace warpline {

/// "FILE, line N" for the value at `path`, such as "counts[1][2]". The path does not name enclosing
/// objects. Returns just the file's name if no value has that path.
std::string json_line(std::string_view file, std::string_view json, std::string_view path);

/// Runs `action`. An InputError from it gets the file and the line of its key() as a prefix.
template <class Action>
decltype(auto) at_json_key(std::string_view file, std::string_view json, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(json_line(file, json, error.key()) + ": " + error.what(), error.key());
  }
}

}  // namespace warpline
