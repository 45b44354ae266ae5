#include "validation/import/nccl_run.hpp"

#include <array>
#include <cmath>

#include "base/units.hpp"

namespace warpline {
namespace {

constexpr auto kPrograms = std::to_array<NcclProgram>({{"all_reduce", "all_reduce", 2},
                                                       {"all_gather", "all_gather", 1},
                                                       {"reduce_scatter", "reduce_scatter", 1},
                                                       {"alltoall", "all_to_all", 1},
                                                       {"alltoallv"},
                                                       {"sendrecv"},
                                                       {"broadcast"},
                                                       {"hypercube"},
                                                       {"reduce"},
                                                       {"scatter"},
                                                       {"gather"}});

constexpr Count kMostRanks = 1'000'000;

/// One unit of the last printed digit, which bounds the error of both rounding and truncation.
double last_digit(std::string_view figure) {
  const std::size_t point = figure.find('.');
  if (point == std::string_view::npos) return 1;
  return std::pow(10, -static_cast<double>(figure.size() - point - 1));
}

}  // namespace

const NcclProgram* find_nccl_program(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kPrograms, [&](const NcclProgram& one) { return one.name == name || one.kind == name; });
  return found == kPrograms.end() || name.empty() ? nullptr : found;
}

/// From "Collective test starting: all_reduce_perf", or from the command that ran it.
void ProgramNames::take(const Names& words, bool in_table) {
  for (std::string_view word : words) {
    word.remove_prefix(word.rfind('/') + 1);
    const std::size_t end = word.find("_perf");
    if (end == std::string_view::npos || word.ends_with(':')) continue;
    const NcclProgram* program = find_nccl_program(word.substr(0, end));
    const Mention mention = contains(words, "starting:") ? Mention::start
                            : contains(words, "-b")      ? Mention::command
                                                         : Mention::passing;
    if (program == nullptr || mention < mention_ || contains(words, "concluded:") ||
        (in_table && mention == Mention::passing)) {
      continue;
    }
    if (mention > mention_ || mention == Mention::start) surest_.clear();
    mention_ = mention;
    if (!contains(surest_, program->name)) surest_.push_back(program->name);
  }
}

const NcclProgram* ProgramNames::program() const {
  return surest_.size() == 1 ? find_nccl_program(surest_.front()) : nullptr;
}

Count RankList::ranks() const {
  if (ranks_.empty()) return own_ranks_;
  const Count first = ranks_.begin()->second.group;
  const Count members =
      std::ranges::count_if(ranks_, [&](const auto& entry) { return entry.second.group == first; });
  const bool is_split = members < std::ssize(ranks_);
  return std::max(own_ranks_, is_split ? members : ranks_.rbegin()->first + 1);
}

// Containers and edited logs may give several hosts one name, so a GPU that appears again under a
// name is taken to be on another host. If the list is truncated, only the ranks before its first
// gap count.
std::vector<Count> RankList::ranks_by_host(Count count) const {
  std::map<std::string, std::map<std::string, Count>> times_seen;  // by host, and then by GPU
  std::map<std::pair<std::string, Count>, Count> members;
  Count next = 0;
  Count listed = 0;
  for (const auto& [number, rank] : ranks_) {
    if (number != next++) break;
    const Count earlier = times_seen[rank.host][rank.gpu]++;
    if (rank.group != ranks_.begin()->second.group) continue;
    ++members[{rank.host, earlier}];
    ++listed;
  }
  const auto has_one_gpu = [](const auto& host) {
    return host.second.size() == 1 && host.second.begin()->second > 1;
  };
  if (std::ranges::any_of(times_seen, has_one_gpu) || listed > count) return {};
  std::vector<Count> hosts;
  hosts.reserve(members.size());
  for (const auto& [host, ranks] : members) hosts.push_back(ranks);
  if (listed == count) return hosts;
  if (hosts.size() < 2 || count % std::ranges::max(hosts) != 0) return {};
  return std::vector(as_size(count / std::ranges::max(hosts)), std::ranges::max(hosts));
}

void BusRatio::add_row(std::string_view algorithm, std::string_view bus) {
  const double below = parse_number(algorithm).value_or(0);
  const double above = parse_number(bus).value_or(-1);
  if (!(below > 1 && above >= 0 && below + above < kGiga)) return;
  const double low = (above - last_digit(bus)) / (below + last_digit(algorithm));
  const double high = (above + last_digit(bus)) / (below - last_digit(algorithm));
  if (is_known() && high - low >= high_ - low_) return;
  low_ = low;
  high_ = high;
}

BusRatio::Range BusRatio::ranks(Count passes) const {
  if (!is_known() || passes == 0) return {1, kMostRanks};
  if (low_ >= real(passes)) return {};
  const auto ranks_at = [&](double ratio) {
    return 1 / std::max(1 - ratio / real(passes), 1 / real(kMostRanks));
  };
  return {rounded(std::ceil(ranks_at(low_))), rounded(std::floor(ranks_at(high_)))};
}

}  // namespace warpline
