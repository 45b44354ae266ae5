#include "python/without_gil.hpp"

#include <atomic>
#include <ctime>
#include <exception>
#include <stdexcept>
#include <thread>
#include <utility>

namespace warpline {
namespace {

using namespace std::chrono_literals;

constexpr auto kBetweenSignalChecks = 50ms;
constexpr auto kLongestWaitAtExit = 2s;

std::atomic<int> running_calls = 0;

/// Good to a few milliseconds, and several times cheaper than std::chrono::steady_clock.
std::chrono::nanoseconds coarse_time() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

ReleasedGil::ReleasedGil() : next_check_(coarse_time() + kBetweenSignalChecks) { release(); }

ReleasedGil::~ReleasedGil() { acquire(); }

void ReleasedGil::release() {
  ++running_calls;
  state_ = PyEval_SaveThread();
}

void ReleasedGil::acquire() noexcept {
  --running_calls;
  try {
    PyEval_RestoreThread(std::exchange(state_, nullptr));
  } catch (...) {
    // Python is exiting, and ends this daemon thread by unwinding its stack. That would abort the
    // process at the first destructor, so the thread sleeps until the process is gone.
    for (;;) std::this_thread::sleep_for(1h);
  }
}

void ReleasedGil::check_signals() {
  if (coarse_time() < next_check_) return;
  if (Py_IsInitialized() == 0) throw std::runtime_error("Python is exiting");
  acquire();
  const std::exception_ptr raised =
      PyErr_CheckSignals() == 0 ? nullptr : std::make_exception_ptr(nanobind::python_error());
  release();
  if (raised) std::rethrow_exception(raised);
  next_check_ = coarse_time() + kBetweenSignalChecks;
}

void wait_for_running_calls() {
  const auto deadline = coarse_time() + kLongestWaitAtExit;
  while (running_calls > 0 && coarse_time() < deadline) std::this_thread::sleep_for(1ms);
}

}  // namespace warpline
