// Records the kernels of any CUDA program that has this library in CUDA_INJECTION64_PATH.
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include <cupti.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/file.hpp"
#include "validation/cupti/kernel_totals.hpp"

namespace warpline {
namespace {

constexpr std::chrono::milliseconds kSaveEvery{2000};
/// CUPTI holds a buffer back while any of its kernels runs, so buffers are small: a few hundred
/// records each.
constexpr std::size_t kBufferBytes = 64U << 10U;

/// Nothing may be thrown into the program, or into CUPTI.
template <class Action>
void reporting(Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpline-inject: kernels are not recorded, as %s\n", error.what());
  }
}

class Injection {
 public:
  /// It is never destroyed, since CUPTI may call while the process ends.
  static Injection& instance() {
    static auto* const only = new Injection;
    return *only;
  }

  void take(const Activity& activity) {
    const std::scoped_lock lock(mutex_);
    totals_.add(activity);
    has_news_ = true;
  }

  /// Rewrites the file atomically every few seconds, so a killed program loses only its last
  /// records.
  void start_saving() {
    saver_ = std::thread([this] {
      sigset_t all{};  // the program's signals are for its own threads
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      reporting([&] { save_until_stopped(); });
    });
  }

  void finish() {
    if (::getpid() != process_) return;  // a forked child has only a copy of the records
    stop_saving();
    const Count dropped = flush_records(true);
    const std::scoped_lock lock(mutex_);
    has_news_ = true;  // an earlier save may have failed
    save(dropped);
    if (totals_.empty()) return;
    std::fprintf(stderr, "warpline-inject: wrote %s%s\n", path_.c_str(),
                 totals_.lost() > 0 ? ", which lacks records that CUPTI lost" : "");
  }

 private:
  Injection() {
    const char* prefix = std::getenv("WARPLINE_KERNELS");
    path_ = fmt::format("{}-{}.csv", prefix == nullptr ? "kernels" : prefix, process_);
  }

  void stop_saving() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    if (saver_.joinable()) saver_.join();
  }

  /// CUPTI's own periodic flush hands over only full buffers.
  void save_until_stopped() {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, kSaveEvery, [&] { return stopping_; })) {
      lock.unlock();  // the flush calls take()
      const Count dropped = flush_records();
      lock.lock();
      save(dropped);
    }
  }

  void save(Count dropped) {
    totals_.add({.lost = dropped});
    if (totals_.empty() || (!std::exchange(has_news_, false) && dropped == 0)) return;
    AtomicFile file(path_);
    file.write(totals_.csv());
    file.commit();
  }

  pid_t process_ = ::getpid();
  std::string path_;
  std::mutex mutex_;
  KernelTotals totals_;
  bool has_news_ = false;
  bool stopping_ = false;
  std::condition_variable wake_;
  std::thread saver_;
};

void start() {
  Injection::instance();
  start_recording(kBufferBytes, [](const Activity& activity) {
    reporting([&] { Injection::instance().take(activity); });
  });
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DEVICE);  // only for the device's name
  std::atexit([] { reporting([] { Injection::instance().finish(); }); });
  Injection::instance().start_saving();
}

}  // namespace
}  // namespace warpline

/// The driver calls it by this name. The program goes on whatever happens here.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  static std::once_flag once;
  std::call_once(once, [] { warpline::reporting(warpline::start); });
  return 1;
}
