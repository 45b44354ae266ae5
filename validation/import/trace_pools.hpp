// Interns the operators, kernels and streams that many of a trace's events share.
#pragma once

#include <string>
#include <unordered_map>

#include "validation/import/torch_operators.hpp"
#include "validation/import/trace_links.hpp"

namespace warpline {

inline constexpr std::size_t kMostPoolBytes = 256 * kMebibyte;

template <class Item>
class Pool {
 public:
  /// Throws InputError if the pool grows too large.
  template <class Make>
  Id id_of(const std::string& key, Make make) {
    if (const Id known = find(key); known != kNoId) return known;
    bytes_ += 2 * key.size() + sizeof(Item);
    if (bytes_ > kMostPoolBytes)
      throw InputError("its distinct names are over the limit of 256 MiB");
    items_.push_back(make());
    return ids_[key] = static_cast<Id>(items_.size() - 1);
  }
  [[nodiscard]] Id find(const std::string& key) const {
    const auto known = ids_.find(key);
    return known == ids_.end() ? kNoId : known->second;
  }
  Item& operator[](Id id) { return items_[id]; }
  const Item& operator[](Id id) const { return items_[id]; }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::unordered_map<std::string, Id> ids_;
  std::deque<Item> items_;
  std::size_t bytes_ = 0;
};

struct OperatorKind {
  std::string name;
  torch::OperatorRole role = torch::OperatorRole::wrapper;
  OperatorInputs inputs;
  Id forward = kNoId;  ///< of a backward pass: the kind that has its arguments
  Facts collective;    ///< which older traces put on the operator, and not on its kernel
};

struct KernelKind {
  torch::TracedKernel kernel;
  Facts collective;
};

struct StreamKind {
  Count device = -1;
  bool is_named = false;    ///< false if the trace gives only a thread id for it
  std::string device_name;  ///< set once the whole trace is read
};

struct TracePools {
  Pool<OperatorKind> operators;
  Pool<KernelKind> kernels;
  Pool<StreamKind> streams;
};

}  // namespace warpline
