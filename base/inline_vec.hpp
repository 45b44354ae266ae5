#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace warpline {

/// A vector of bounded size that never allocates and leaves unused slots untouched. It stands in
/// for boost::container::static_vector, which would put Boost in every translation unit.
template <class T, std::size_t Capacity>
class InlineVec {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  // User-provided, so that `{}` does not zero the storage.
  InlineVec() {}  // NOLINT(modernize-use-equals-default)
  InlineVec(std::initializer_list<T> items) {
    for (const T& item : items) add(item);
  }
  InlineVec(const InlineVec& other) { *this = other; }
  InlineVec& operator=(const InlineVec& other) {
    if (this == &other) return *this;
    size_ = other.size_;
    std::uninitialized_copy(other.begin(), other.end(), begin());
    return *this;
  }
  ~InlineVec() = default;

  /// Appends a default element and returns it, to be filled in place.
  T& add() { return *new (next_slot()) T; }
  T& add(const T& item) { return emplace(item); }
  template <class... Arguments>
  T& emplace(Arguments&&... arguments) {
    return *new (next_slot()) T(std::forward<Arguments>(arguments)...);
  }
  /// Keeps the first `size` elements. There must be at least that many.
  void truncate(std::size_t size) { size_ = size; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return begin(); }
  [[nodiscard]] const T* data() const { return begin(); }
  [[nodiscard]] T* begin() { return storage_.items.data(); }
  [[nodiscard]] T* end() { return begin() + size_; }
  [[nodiscard]] const T* begin() const { return storage_.items.data(); }
  [[nodiscard]] const T* end() const { return begin() + size_; }
  T& operator[](std::size_t index) { return begin()[index]; }
  const T& operator[](std::size_t index) const { return begin()[index]; }

 private:
  [[noreturn, gnu::noinline]] static void refuse() { throw std::length_error("InlineVec is full"); }
  T* next_slot() {
    if (size_ == Capacity) refuse();
    return begin() + size_++;
  }

  union Storage {
    Storage() {}  // NOLINT(modernize-use-equals-default): must not construct the items
    std::array<T, Capacity> items;
  } storage_;
  std::size_t size_ = 0;
};

}  // namespace warpline
