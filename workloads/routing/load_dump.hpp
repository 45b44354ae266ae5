// The binary files in which serving engines record their routing.
#pragma once

#include <string_view>

#include "workloads/numerics/stored_array.hpp"

namespace warpline {

/// The most bytes that is_dump() looks at.
inline constexpr std::size_t kDumpMarkBytes = 6;

/// Whether these first bytes are those of a .pt, .npy or .npz file, or of a bare pickle.
bool is_dump(std::string_view start);

struct LoadDump {
  StoredArray array;       ///< checked
  bool is_counts = false;  ///< the file says so. Otherwise only the array's shape can tell
};

/// SGLang's `logical_count`, or the one array of a NumPy file. Throws InputError.
LoadDump read_dump(std::string bytes);

}  // namespace warpline
