#pragma once

#include <atomic>
#include <memory>
#include <mutex>

namespace warpline {

/// A value that its owner works out on first use, safely from any thread. A copy starts empty,
/// since its owner may be about to change.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy& /*other*/) noexcept {}
  Lazy& operator=(const Lazy& other) noexcept {
    if (this != &other) ready_ = nullptr;
    return *this;
  }
  ~Lazy() = default;

  template <class Make>
  [[nodiscard]] const T& get(Make make) const {
    if (const T* value = ready_.load(std::memory_order_acquire)) return *value;
    const std::scoped_lock lock(mutex_);
    if (ready_ == nullptr) ready_ = (value_ = std::make_shared<const T>(make())).get();
    return *value_;
  }

 private:
  mutable std::atomic<const T*> ready_ = nullptr;
  mutable std::shared_ptr<const T> value_;
  mutable std::mutex mutex_;
};

}  // namespace warpline
