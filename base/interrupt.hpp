// Lets a caller stop a long run, as Python does on Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <stdexcept>
#include <utility>

namespace warpline {

/// While one exists, long loops on its thread call `check` often, which may throw to stop them.
/// It is called as often as every microsecond, so it must be cheap.
class InterruptCheck {
 public:
  /// How often a thread that waits for others calls poll().
  static constexpr std::chrono::milliseconds kInterval{20};

  explicit InterruptCheck(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(innermost(), this)) {}
  /// For a worker thread, whose loops then throw once another thread has set `stopped`.
  explicit InterruptCheck(const std::atomic<bool>& stopped)
      : InterruptCheck([&stopped] {
          if (stopped) throw std::runtime_error("the run was stopped");
        }) {}
  InterruptCheck(const InterruptCheck&) = delete;
  InterruptCheck& operator=(const InterruptCheck&) = delete;
  ~InterruptCheck() { innermost() = outer_; }

  static void poll() {
    if (const InterruptCheck* current = innermost()) current->check_();
  }

 private:
  static InterruptCheck*& innermost() {
    static thread_local InterruptCheck* current = nullptr;
    return current;
  }

  std::function<void()> check_;
  InterruptCheck* outer_;
};

}  // namespace warpline
