// Runs independent tasks on several threads.
#pragma once

#include <functional>

#include "base/arithmetic.hpp"

namespace warpline {

/// One for each core.
Count usual_threads();

struct Workers {
  Count threads = 1;
  /// Called on the caller's thread only.
  std::function<void(Count done, Count total)> progress = [](Count, Count) {};

  /// Calls `task` with each number below `count`. The first exception stops the rest, and is
  /// thrown here.
  void run(std::size_t count, const std::function<void(std::size_t)>& task) const;
};

}  // namespace warpline
