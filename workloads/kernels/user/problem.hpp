// A kernel that the user describes in a file. docs/kernel-files.md has the format.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/schema.hpp"

namespace warpline {

class KernelDescription;

/// A value for one of the description's named sizes. A flag is 0 or 1, and a data type is its
/// index.
struct GivenSize {
  std::string name;
  double value = 0;
  Kind kind = Kind::quantity;
};

struct UserKernel {
  std::string file;  ///< empty if the description was given as text
  /// Setting the parameter `file` or `toml` reads this. Cases of one file share it.
  std::shared_ptr<const KernelDescription> description;
  std::vector<GivenSize> sizes;  ///< the others keep their defaults

  static const Schema<UserKernel>& schema();
};

}  // namespace warpline
