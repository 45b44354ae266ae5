// The opcodes are those that Python's pickletools describes, under the same names.
#include "workloads/routing/pickle.hpp"

#include <charconv>
#include <unordered_map>

#include <fmt/core.h>

#include "base/error.hpp"
#include "workloads/numerics/stored_array.hpp"

namespace warpline {
namespace {

/// Follows the opcodes' effect on the stack and the memo.
class PickleWalker {
 public:
  PickleWalker(std::string_view bytes, std::deque<PickledValue>& values)
      : size_(bytes.size()), rest_(bytes), values_(values) {}

  const PickledValue* run() {
    for (char opcode = take(1)[0]; opcode != '.'; opcode = take(1)[0]) {
      if (!push_plain(opcode) && !gather(opcode) && !note_object(opcode) && !keep_books(opcode))
        refuse(fmt::format("an unknown opcode, {:#04x}", static_cast<unsigned char>(opcode)));
      if (std::max({values_.size(), stack_.size(), marks_.size(), memo_.size()}) > kMostValues)
        throw InputError("its pickle is over the limit of 2^21 values");
    }
    return pop();
  }

 private:
  using Kind = PickledValue::Kind;
  using Items = std::vector<const PickledValue*>;
  static constexpr std::size_t kMostValues = 1 << 21;

  /// Each of these four returns false if the opcode is not one of its own.
  bool push_plain(char opcode) {
    switch (opcode) {
      case 'K':  // BININT1
      case 'M':  // BININT2
        return push({Kind::integer, static_cast<Count>(number(opcode == 'K' ? 1 : 2))});
      case 'J':  // BININT
        return push_signed(take(4));
      case '\x8a':  // LONG1
      case '\x8b':  // LONG4
        return push_signed(take(number(opcode == '\x8a' ? 1 : 4)));
      case 'I':  // INT
      case 'L':  // LONG
        return push_decimal(line());
      case '\x88':  // NEWTRUE
      case '\x89':  // NEWFALSE
        return push({Kind::integer, opcode == '\x88' ? 1 : 0});
      case 'G':  // BINFLOAT
        take(8);
        return push({});
      case 'N':  // NONE
        return push({});
      case 'U':     // SHORT_BINSTRING
      case 'C':     // SHORT_BINBYTES
      case '\x8c':  // SHORT_BINUNICODE
        return push({.kind = Kind::text, .text = take(number(1))});
      case 'T':  // BINSTRING
      case 'B':  // BINBYTES
      case 'X':  // BINUNICODE
        return push({.kind = Kind::text, .text = take(number(4))});
      case '\x8d':  // BINUNICODE8
      case '\x8e':  // BINBYTES8
      case '\x96':  // BYTEARRAY8
        return push({.kind = Kind::text, .text = take(number(8))});
      default:
        return false;
    }
  }

  bool gather(char opcode) {
    switch (opcode) {
      case ')':     // EMPTY_TUPLE
      case ']':     // EMPTY_LIST
      case '\x8f':  // EMPTY_SET
        return push({Kind::sequence});
      case '}':  // EMPTY_DICT
        return push({Kind::mapping});
      case '\x85':  // TUPLE1
      case '\x86':  // TUPLE2
      case '\x87':  // TUPLE3
        return push({.kind = Kind::sequence, .items = pop_last(as_size(opcode - '\x84'))});
      case 't':     // TUPLE
      case 'l':     // LIST
      case '\x91':  // FROZENSET
        return push({.kind = Kind::sequence, .items = pop_marked()});
      case 'd':  // DICT
        return push({.kind = Kind::mapping, .items = pop_marked()});
      case 'a':  // APPEND
      case 's':  // SETITEM
        return extend_top(pop_last(opcode == 'a' ? 1 : 2));
      case 'e':     // APPENDS
      case 'u':     // SETITEMS
      case '\x90':  // ADDITEMS
        return extend_top(pop_marked());
      default:
        return false;
    }
  }

  bool note_object(char opcode) {
    switch (opcode) {
      case 'c':  // GLOBAL
        line();
        return push({.kind = Kind::global, .text = line()});
      case '\x93':  // STACK_GLOBAL
        return push({.kind = Kind::global, .text = pop_last(2)[1]->text});
      case 'R':     // REDUCE
      case '\x81':  // NEWOBJ
        return push({.kind = Kind::call, .items = pop_last(2)});
      case '\x92':  // NEWOBJ_EX, whose last operand is the keyword arguments
        pop();
        return push({.kind = Kind::call, .items = pop_last(2)});
      case 'b':  // BUILD, whose operand is an object's state
        pop();
        return true;
      case 'Q':  // BINPERSID
        return push({.kind = Kind::external, .items = pop_last(1)});
      default:
        return false;
    }
  }

  bool keep_books(char opcode) {
    switch (opcode) {
      case '\x80':  // PROTO
        if (const std::uint64_t protocol = number(1); protocol > 5)
          throw InputError(fmt::format("pickle protocol '{}' is not supported", protocol));
        return true;
      case '\x95':  // FRAME
        take(8);
        return true;
      case '(':  // MARK
        marks_.push_back(stack_.size());
        return true;
      case '0':  // POP
        pop();
        return true;
      case '1':  // POP_MARK
        pop_marked();
        return true;
      case 'q':  // BINPUT
      case 'r':  // LONG_BINPUT
        memo_.insert_or_assign(number(opcode == 'q' ? 1 : 4), top());
        return true;
      case '\x94':  // MEMOIZE
        memo_.insert_or_assign(memo_.size(), top());
        return true;
      case 'h':  // BINGET
      case 'j':  // LONG_BINGET
        stack_.push_back(recalled(number(opcode == 'h' ? 1 : 4)));
        return true;
      case 'p':  // PUT
      case 'V':  // UNICODE
        throw InputError("its pickle has protocol 0, which torch.load cannot read either");
      default:
        return false;
    }
  }

  [[noreturn]] void refuse(std::string_view found) const {
    throw InputError(
        fmt::format("its pickle is damaged: byte {} has {}", size_ - rest_.size(), found));
  }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw InputError("its pickle is truncated");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t number(std::size_t bytes) { return bits_of(take(bytes)); }

  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  bool push(PickledValue value) {
    stack_.push_back(&values_.emplace_back(std::move(value)));
    return true;
  }

  /// Little-endian two's complement. Seven bytes reach beyond any size or stride.
  bool push_signed(std::string_view bytes) {
    if (bytes.size() > 7) return push({});
    if (bytes.empty()) return push({Kind::integer});
    const Count sign = Count{1} << (8 * bytes.size() - 1);
    return push({Kind::integer, (static_cast<Count>(bits_of(bytes)) ^ sign) - sign});
  }

  bool push_decimal(std::string_view digits) {
    Count value = 0;
    const bool fits =
        std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc();
    return push({fits ? Kind::integer : Kind::other, value});
  }

  [[nodiscard]] PickledValue* top() const {
    if (stack_.empty()) refuse("an opcode that lacks its operand");
    return stack_.back();
  }

  const PickledValue* pop() { return pop_last(1)[0]; }

  Items pop_last(std::size_t count) {
    if (count > stack_.size() - (marks_.empty() ? 0 : marks_.back()))
      refuse("an opcode that lacks its operand");
    Items items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_marked() {
    if (marks_.empty()) refuse("the end of a list that never began");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_last(count);
  }

  bool extend_top(const Items& items) {
    Items& own = top()->items;
    own.insert(own.end(), items.begin(), items.end());
    return true;
  }

  [[nodiscard]] PickledValue* recalled(std::uint64_t index) const {
    const auto found = memo_.find(index);
    if (found == memo_.end()) refuse("a reference to a value that was never stored");
    return found->second;
  }

  std::size_t size_;
  std::string_view rest_;
  std::deque<PickledValue>& values_;
  std::vector<PickledValue*> stack_;
  std::vector<std::size_t> marks_;  ///< heights of the stack
  std::unordered_map<std::uint64_t, PickledValue*> memo_;
};

}  // namespace

const PickledValue* PickledValue::find(std::string_view key) const {
  if (kind != Kind::mapping && kind != Kind::call) return nullptr;
  for (std::size_t i = kind == Kind::call ? 2 : 0; i + 1 < items.size(); i += 2) {
    if (items[i]->kind == Kind::text && items[i]->text == key) return items[i + 1];
  }
  return nullptr;
}

Pickle::Pickle(std::string_view bytes) : root_(PickleWalker(bytes, values_).run()) {}

}  // namespace warpline
