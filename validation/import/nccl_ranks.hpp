// How many ranks ran a table of nccl-tests, from its list of them and from its bandwidths.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"

namespace warpline {

class RankList {
 public:
  /// The ranks of one process, which is all that a log with no rank list gives.
  void set_own_ranks(Count ranks) { own_ranks_ = ranks; }
  void add(Count rank, Count group) { groups_[rank] = group; }
  [[nodiscard]] bool empty() const { return groups_.empty(); }
  /// In the first rank's group, which prints the table. A list that is cut may give too few.
  [[nodiscard]] Count ranks() const;

 private:
  Count own_ranks_ = 0;
  std::map<Count, Count> groups_;  ///< by rank; NCCL_TESTS_SPLIT makes several
};

/// Bus over algorithm bandwidth is `passes` (n - 1) / n, where an all-reduce has two passes.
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
