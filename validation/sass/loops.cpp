#include "validation/sass/loops.hpp"

#include <numeric>

#include "base/inline_vec.hpp"
#include "base/text.hpp"

namespace warpline {
namespace {

using Successors = InlineVec<std::size_t, 2>;

/// The instructions that may run after each.
class ControlFlow {
 public:
  explicit ControlFlow(const SassCode& code) : code_(code), returns_(code.instructions.size() + 1) {
    for (std::size_t i = code.instructions.size(); i-- > 0;) {
      const SassInstruction& instruction = code.instructions[i];
      const bool ends = instruction.base() == "EXIT" && always_runs(instruction);
      returns_[i] = instruction.base() == "RET" || (!ends && returns_[i + 1]);
    }
  }

  [[nodiscard]] Successors after(std::size_t place) const {
    const SassInstruction& instruction = code_.instructions[place];
    const std::string_view base = instruction.base();
    const bool is_call = base == "CALL";
    std::optional<std::size_t> target;
    if (base == "BRA" || base == "JMP" || is_call) target = target_of(instruction);
    // sm_80 leaves a long loop with a call that never returns. Any other call is passed over.
    if (is_call && target && returns_[*target]) target.reset();
    // A second condition may be an operand, as in "BRA.U UP0, 0x150".
    const bool leaves = base == "EXIT" || base == "RET" || base == "KILL" ||
                        (target && !contains(instruction.operands, ',') &&
                         !instruction.has("CONV") && !instruction.has("DIV"));
    Successors next;
    if (!(leaves && always_runs(instruction)) && place + 1 < code_.instructions.size())
      next.add(place + 1);
    // BRA.DIV leads to a second copy of the code for diverged warps. That is rare, so it is
    // ignored.
    if (target && !instruction.has("DIV")) next.add(*target);
    return next;
  }

 private:
  static bool always_runs(const SassInstruction& instruction) {
    return instruction.predicate.empty() || instruction.predicate == "PT";
  }

  /// The last operand is an address, or a label as in `(.L_x_3).
  [[nodiscard]] std::optional<std::size_t> target_of(const SassInstruction& branch) const {
    const auto& all = code_.instructions;
    std::string_view last = split(branch.operands, ',').back();
    std::size_t place = all.size();
    if (last.starts_with("`(") && last.ends_with(')')) last = last.substr(2, last.size() - 3);
    if (const auto label = code_.labels.find(last); label != code_.labels.end()) {
      place = label->second;
    } else if (const auto address = hexadecimal(last); address && last.starts_with("0x")) {
      const auto found = std::ranges::lower_bound(all, *address, {}, &SassInstruction::address);
      if (found != all.end() && found->address == *address) place = as_size(found - all.begin());
    }
    return place < all.size() ? std::optional(place) : std::nullopt;
  }

  const SassCode& code_;
  std::vector<bool> returns_;  ///< from each instruction, a RET comes before any plain EXIT
};

/// A depth-first search from the first instruction.
struct FlowSearch {
  explicit FlowSearch(const SassCode& code)
      : entered(code.instructions.size(), kNoLoop),
        left(code.instructions.size()),
        predecessors(code.instructions.size()) {
    const ControlFlow flow(code);
    std::vector<std::pair<std::size_t, Successors>> path;
    const auto enter = [&](std::size_t place) {
      entered[place] = order.size();
      order.push_back(place);
      path.emplace_back(place, flow.after(place));
    };
    if (!code.instructions.empty()) enter(0);
    while (!path.empty()) {
      auto& [place, rest] = path.back();
      if (rest.empty()) {
        left[place] = order.size();
        path.pop_back();
        continue;
      }
      const std::size_t next = rest[rest.size() - 1];
      rest.truncate(rest.size() - 1);
      predecessors[next].push_back(place);
      if (entered[next] == kNoLoop) enter(next);
    }
  }

  /// Whether the search found `place` while it was within `ancestor`.
  [[nodiscard]] bool is_under(std::size_t place, std::size_t ancestor) const {
    return entered[place] >= entered[ancestor] && entered[place] < left[ancestor];
  }

  std::vector<std::size_t> order;
  std::vector<std::size_t> entered;  ///< each instruction's place in `order`
  std::vector<std::size_t> left;     ///< how long `order` was when the search left it
  std::vector<std::vector<std::size_t>> predecessors;
};

}  // namespace

// Tarjan's interval method. An edge back to an ancestor closes a loop, whose body is everything
// that leads to that edge. Inner loops are found first, and each is then collapsed into its head.
SassLoops find_loops(const SassCode& code) {
  const std::size_t size = code.instructions.size();
  const FlowSearch search(code);
  SassLoops loops{.loop_of = std::vector(size, kNoLoop), .is_reached = std::vector(size, false)};
  std::vector<std::size_t> stands_as(size);
  std::iota(stands_as.begin(), stands_as.end(), 0);
  const auto outermost = [&](std::size_t place) {
    while (stands_as[place] != place) place = stands_as[place] = stands_as[stands_as[place]];
    return place;
  };
  for (std::size_t i = search.order.size(); i-- > 0;) {
    const std::size_t head = search.order[i];
    loops.is_reached[head] = true;
    std::vector<std::size_t> pending = search.predecessors[head];
    std::erase_if(pending, [&](std::size_t from) { return !search.is_under(from, head); });
    if (pending.empty()) continue;
    const std::size_t loop = loops.loop_of[head] = loops.parents.size();
    loops.parents.push_back(kNoLoop);
    while (!pending.empty()) {
      const std::size_t place = outermost(pending.back());
      pending.pop_back();
      if (place == head || !search.is_under(place, head)) continue;
      std::size_t& inner = loops.loop_of[place];
      (inner == kNoLoop ? inner : loops.parents[inner]) = loop;
      stands_as[place] = head;
      pending.insert(pending.end(), search.predecessors[place].begin(),
                     search.predecessors[place].end());
    }
  }
  return loops;
}

}  // namespace warpline
