#include "base/workers.hpp"

#include <atomic>
#include <future>
#include <vector>

#include "base/interrupt.hpp"

namespace warpline {

Count usual_threads() { return std::max<Count>(std::thread::hardware_concurrency(), 1); }

void Workers::run(std::size_t count, const std::function<void(std::size_t)>& task) const {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> stopped = false;
  std::exception_ptr failure;
  const auto guarded = [&](const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      if (!stopped.exchange(true)) failure = std::current_exception();
    }
  };
  const auto work = [&](bool reports) {
    for (std::size_t i = 0; !stopped && (i = next++) < count;) {
      InterruptCheck::poll();
      task(i);
      if (reports) progress(static_cast<Count>(i + 1), static_cast<Count>(count));
    }
  };
  {
    std::vector<std::future<void>> others;  // each waits for its thread when it is destroyed
    guarded([&] {
      for (std::size_t i = 1; i < std::min(as_size(threads), count); ++i) {
        others.push_back(std::async(std::launch::async, [&] {
          const InterruptCheck check(stopped);
          guarded([&] { work(false); });
        }));
      }
      work(true);
      for (const std::future<void>& other : others) {
        while (other.wait_for(InterruptCheck::kInterval) != std::future_status::ready)
          InterruptCheck::poll();
      }
    });
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warpline
