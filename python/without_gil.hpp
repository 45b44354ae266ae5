// Runs C++ while other Python threads go on, and stops it on Ctrl-C.
#pragma once

#include <chrono>

#include <nanobind/nanobind.h>

#include "base/interrupt.hpp"

namespace warpline {

/// While one exists, its thread does not hold the global interpreter lock (GIL).
class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

  /// Now and then, runs Python's signal handlers and throws what they raise.
  void check_signals();

 private:
  void release();
  void acquire() noexcept;

  PyThreadState* state_ = nullptr;  ///< null while the GIL is held
  std::chrono::nanoseconds next_check_;
};

/// `action` must not touch a Python object.
template <class Action>
auto without_gil(Action&& action) {
  ReleasedGil released;
  const InterruptCheck interrupt([&released] { released.check_signals(); });
  return action();
}

/// Called when Python exits. Calls on daemon threads must stop before static objects are destroyed.
void wait_for_running_calls();

}  // namespace warpline
