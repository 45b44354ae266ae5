// Which program of nccl-tests made a table of results, and on how many ranks.
#pragma once

#include <map>

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace warpline {

struct NcclProgram {
  std::string_view name;  ///< without its "_perf"
  std::string_view kind;  ///< the modelled collective; empty if there is none
  Count passes = 0;       ///< see BusRatio; 0 where the ratio does not tell the ranks
};

/// Looks up by name or by kind; null if there is none.
const NcclProgram* find_nccl_program(std::string_view name);

/// Infers the program from the lines before a table.
class ProgramNames {
 public:
  void take(const Names& words, bool in_table);
  [[nodiscard]] bool empty() const { return surest_.empty(); }
  /// Null unless exactly one program has the strongest kind of mention.
  [[nodiscard]] const NcclProgram* program() const;
  /// The programs with the strongest kind of mention.
  [[nodiscard]] const Names& candidates() const { return surest_; }

 private:
  enum class Mention : std::uint8_t { passing, command, start };

  Mention mention_ = Mention::passing;
  Names surest_;
};

class RankList {
 public:
  /// The ranks of one process, which is all that a log with no rank list gives.
  void set_own_ranks(Count ranks) { own_ranks_ = ranks; }
  /// `host` and `gpu` are any identifying strings, and may be empty.
  void add(Count rank, Count group, std::string host = {}, std::string gpu = {}) {
    ranks_[rank] = {group, std::move(host), std::move(gpu)};
  }
  [[nodiscard]] bool empty() const { return ranks_.empty(); }
  /// The number of ranks in the first rank's group, which prints the table. A truncated list may
  /// give too few.
  [[nodiscard]] Count ranks() const;
  /// How many of that group's `count` ranks each host has. It is empty if the list does not tell.
  [[nodiscard]] std::vector<Count> ranks_by_host(Count count) const;

 private:
  struct Rank {
    Count group = 0;  ///< NCCL_TESTS_SPLIT makes several
    std::string host;
    std::string gpu;
  };

  Count own_ranks_ = 0;
  std::map<Count, Rank> ranks_;
};

/// Infers the number of ranks n from busbw / algbw = `passes` x (n - 1) / n. An all-reduce has two
/// passes.
class BusRatio {
 public:
  /// Takes both bandwidths as printed. The row with the least rounding error is used.
  void add_row(std::string_view algorithm, std::string_view bus);
  [[nodiscard]] bool is_known() const { return high_ > 0; }

  struct Range {
    Count least = 1;
    Count most = 0;

    [[nodiscard]] bool empty() const { return least > most; }
    [[nodiscard]] bool holds(Count ranks) const { return ranks >= least && ranks <= most; }
  };
  /// The rank counts that give the ratio, within rounding; any count if it is not known.
  [[nodiscard]] Range ranks(Count passes) const;

 private:
  double low_ = 0;
  double high_ = 0;
};

}  // namespace warpline
