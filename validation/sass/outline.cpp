#include "validation/sass/outline.hpp"

#include <charconv>
#include <tuple>

#include <fmt/core.h>

#include "validation/sass/loops.hpp"

namespace warpline {
namespace {

/// Each loop becomes a phase of the kernel file. In a warp-specialised kernel, each becomes a step
/// of one phase.
constexpr std::size_t kMostLoopPhases = 24;
constexpr std::size_t kMostLoopSteps = 14;

/// The registers of a thread. The compiler reserves two more than the code names.
Count registers_named_in(const SassCode& code) {
  constexpr Count kReserved = 2;
  constexpr Count kMost = 255;
  Count highest = 0;
  for (const SassInstruction& instruction : code.instructions) {
    const std::string_view text = instruction.operands;
    for (std::size_t at = text.find('R'); at != std::string_view::npos;
         at = text.find('R', at + 1)) {
      if (at > 0 && std::isalpha(static_cast<unsigned char>(text[at - 1])) != 0) continue;  // UR4
      Count number = 0;
      std::from_chars(text.data() + at + 1, text.data() + text.size(), number);
      highest = std::max(highest, std::min(number, kMost));
    }
  }
  return std::min(highest + 1 + kReserved, kMost);
}

class Outliner {
 public:
  explicit Outliner(const SassFunction& function)
      : code_(code_of(function)), found_(find_loops(code_)), loops_(found_.parents.size()) {
    outline_.function = function;
    if (function.registers == 0) outline_.function.registers = registers_named_in(code_);
  }

  SassOutline make() {
    count_instructions();
    for (std::size_t i = 0; i < loops_.size(); ++i) {
      Loop& loop = loops_[i];
      loop.all.add(loop.own);
      loop.is_kept = !loop.runs_once && !only_waits(loop.all);
      if (found_.parents[i] == kNoLoop) continue;
      Loop& parent = loops_[found_.parents[i]];
      parent.all.add(loop.all);
      parent.first = std::min(parent.first, loop.first);
    }
    find_roles();
    keep_heaviest(outline_.is_specialised ? kMostLoopSteps : kMostLoopPhases);
    add_regions();
    return std::move(outline_);
  }

 private:
  struct Loop {
    SassMix own;
    SassMix all;  ///< with the loops inside it
    std::size_t first = kNoLoop;
    bool runs_once = false;  ///< it repeats only if a warp's threads disagree on a uniform operand
    bool is_kept = false;
    SassRole role = SassRole::math;
  };

  /// A loop that polls a barrier has no trip count; the solver works out the wait.
  static bool only_waits(const SassMix& mix) {
    constexpr Count kLongestPoll = 16;
    return mix.polls > 0 && !mix.does_bulk_work() && mix.instructions <= kLongestPoll;
  }

  void count_instructions() {
    SassCounter counter;
    for (std::size_t i = 0; i < code_.instructions.size(); ++i) {
      const SassInstruction& instruction = code_.instructions[i];
      if (!found_.is_reached[i]) {
        if (instruction.base() != "NOP" && instruction.base() != "BRA") ++outline_.left_out;
      } else if (found_.loop_of[i] != kNoLoop) {
        Loop& loop = loops_[found_.loop_of[i]];
        counter.count(instruction, loop.own);
        loop.first = std::min(loop.first, i);
        loop.runs_once = loop.runs_once || instruction.opcode == "BRA.U.ANY";
      }
    }
  }

  /// A kernel is warp-specialised if it has a loop that only issues TMA loads, and a loop with
  /// MMAs.
  void find_roles() {
    bool copies = false;
    bool multiplies = false;
    for (std::size_t i = loops_.size(); i-- > 0;) {
      Loop& loop = loops_[i];
      if (found_.parents[i] != kNoLoop) {
        loop.role = loops_[found_.parents[i]].role;
        continue;
      }
      const bool has_loads = loop.all.tma_loads > 0;
      if (has_loads && loop.all.mmas.empty() && loop.all.accesses.empty())
        loop.role = SassRole::producer;
      if (loop.all.has_mma(MmaKind::tcgen05) && loop.all.tmem_bytes == 0) loop.role = SassRole::mma;
      copies = copies || (loop.is_kept && loop.role == SassRole::producer);
      multiplies = multiplies || (loop.is_kept && !loop.all.mmas.empty());
    }
    outline_.is_specialised = copies && multiplies;
  }

  void keep_heaviest(std::size_t most) {
    std::vector<Loop*> kept;
    for (Loop& loop : loops_) {
      if (loop.is_kept) kept.push_back(&loop);
    }
    std::ranges::stable_sort(kept, std::greater(), [](const Loop* loop) {
      return std::tuple(!loop->all.mmas.empty(), loop->all.tma_loads > 0, loop->all.instructions);
    });
    for (std::size_t i = most; i < kept.size(); ++i) {
      kept[i]->is_kept = false;
      ++outline_.merged_loops;
    }
  }

  void add_regions() {
    std::vector<std::size_t> kept;  // in the order of the code, and outer ones first
    for (std::size_t i = loops_.size(); i-- > 0;) {
      if (loops_[i].is_kept) kept.push_back(i);
    }
    std::ranges::stable_sort(kept, {}, [&](std::size_t i) { return loops_[i].first; });
    auto& regions = outline_.regions;
    regions.resize(kept.size() + 2);
    regions.front().name = kept.empty() ? "body" : "prologue";
    regions.back().name = "epilogue";

    // A loop that is not kept belongs to the region around it. 0 stands for no loop.
    std::vector<std::size_t> region_of(loops_.size());
    for (std::size_t place = 1; const std::size_t i : kept) region_of[i] = place++;
    for (std::size_t i = loops_.size(); i-- > 0;) {
      const std::size_t outer = found_.parents[i] == kNoLoop ? 0 : region_of[found_.parents[i]];
      if (region_of[i] == 0) {
        region_of[i] = outer;
        continue;
      }
      SassRegion& region = regions[region_of[i]];
      region.loop = static_cast<Count>(region_of[i]);
      region.name = fmt::format("loop {}", region.loop);
      region.role = outline_.is_specialised ? loops_[i].role : SassRole::math;
      region.outer_loops = regions[outer].outer_loops;
      if (outer > 0) region.outer_loops.push_back(static_cast<Count>(outer));
    }
    count_regions(region_of, kept.empty() ? kNoLoop : loops_[kept.front()].first);
  }

  /// Code that is in no loop is the prologue before `loops_start`, and the epilogue after it.
  void count_regions(const std::vector<std::size_t>& region_of, std::size_t loops_start) {
    auto& regions = outline_.regions;
    SassCounter counter;
    for (std::size_t i = 0; i < code_.instructions.size(); ++i) {
      if (!found_.is_reached[i]) continue;
      const std::size_t place = found_.loop_of[i] == kNoLoop ? 0 : region_of[found_.loop_of[i]];
      SassRegion& region = place == 0 && i >= loops_start ? regions.back() : regions[place];
      if (region.mix.instructions == 0) region.start = code_.instructions[i].address;
      counter.count(code_.instructions[i], region.mix);
    }
    std::erase_if(regions, [](const SassRegion& region) { return region.mix.instructions == 0; });
    for (const SassRegion& region : regions) outline_.whole.add(region.mix);
  }

  SassCode code_;
  SassLoops found_;
  std::vector<Loop> loops_;
  SassOutline outline_;
};

}  // namespace

SassOutline outline_of(const SassFunction& function) { return Outliner(function).make(); }

}  // namespace warpline
