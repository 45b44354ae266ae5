// A Python pickle, read as data. Nothing in it is imported or called: a call is only noted down.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"

namespace warpline {

struct PickledValue {
  enum class Kind : std::uint8_t {
    other,     ///< None, a float, a huge integer, or anything else whose value is not kept
    integer,   ///< or a boolean
    text,      ///< or bytes
    sequence,  ///< a tuple, a list or a set
    mapping,   ///< its items are keys and values in turn
    global,    ///< `text` is a class's or a function's name, without its module
    call,      ///< its items are what is called and the arguments, and then any keys and values
    external,  ///< its one item is the id of something that is stored outside the pickle
  };

  Kind kind = Kind::other;
  Count number = 0;
  std::string_view text;
  std::vector<const PickledValue*> items;

  /// The value under a key of a dict, or of a call that was filled like one; or else nothing.
  [[nodiscard]] const PickledValue* find(std::string_view key) const;
};

/// Reads the binary protocols, 1 to 5. It refers to the bytes that it is given. Values may contain
/// themselves, so a walk over them must not be recursive.
class Pickle {
 public:
  /// Throws InputError if the bytes are truncated or damaged, or hold over 2^21 values.
  explicit Pickle(std::string_view bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;
  ~Pickle() = default;

  [[nodiscard]] const PickledValue& root() const { return *root_; }

 private:
  std::deque<PickledValue> values_;
  const PickledValue* root_;
};

}  // namespace warpline
