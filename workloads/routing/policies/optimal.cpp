// Minimises the active experts on the busiest GPU (METRO, arXiv 2512.09277), by a binary search on
// that count. A count is feasible if a max flow takes every expert to a host with room.
#include <algorithm>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/push_relabel_max_flow.hpp>

#include "workloads/routing/policy.hpp"

namespace warpline {
namespace {

using Traits = boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>;

struct Arc {
  Count capacity = 0;
  Count residual = 0;
  Traits::edge_descriptor reverse;
};

/// Source, to each expert, to its hosts, to the sink.
class FlowNetwork {
 public:
  FlowNetwork(const RoutingProblem& problem, const Counts& experts)
      : problem_(problem),
        experts_(std::ssize(experts)),
        graph_(as_size(kFirstGpu + problem.placement.gpus() + experts_)) {
    const Placement& placement = problem.placement;
    for (Count gpu = 0; gpu < placement.gpus(); ++gpu)
      outlets_.push_back(connect(kFirstGpu + gpu, kSink));
    Count vertex = kFirstGpu + placement.gpus();
    for (const Count expert : experts) {
      connect(kSource, vertex);
      for (const Count slot : placement.hosts(expert))
        choices_.emplace_back(slot, connect(vertex, kFirstGpu + placement.gpu_of(slot)));
      ++vertex;
    }
  }

  /// Each slot's tokens, if no GPU needs more than `most` experts.
  std::optional<Counts> solve(Count most) {
    for (const auto& outlet : outlets_) graph_[outlet].capacity = most;
    const Count flow = boost::push_relabel_max_flow(
        graph_, kSource, kSink, get(&Arc::capacity, graph_), get(&Arc::residual, graph_),
        get(&Arc::reverse, graph_), get(boost::vertex_index, graph_));
    if (flow < experts_) return std::nullopt;
    const Counts& slot_experts = problem_.placement.slot_experts();
    Counts slot_tokens(slot_experts.size());
    for (const auto& [slot, arc] : choices_) {
      if (graph_[arc].residual == 0)
        slot_tokens[as_size(slot)] = problem_.tokens[as_size(slot_experts[as_size(slot)])];
    }
    return slot_tokens;
  }

 private:
  static constexpr Count kSource = 0;
  static constexpr Count kSink = 1;
  static constexpr Count kFirstGpu = 2;

  Traits::edge_descriptor connect(Count from, Count to) {
    const auto arc = add_edge(as_size(from), as_size(to), {1}, graph_).first;
    const auto back = add_edge(as_size(to), as_size(from), {0, 0, arc}, graph_).first;
    graph_[arc].reverse = back;
    return arc;
  }

  const RoutingProblem& problem_;
  Count experts_;
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc> graph_;
  std::vector<Traits::edge_descriptor> outlets_;
  std::vector<std::pair<Count, Traits::edge_descriptor>> choices_;  ///< each with its slot
};

Count most_active(const Counts& slot_tokens, Count gpu_slots) {
  Count most = 0;
  for (auto first = slot_tokens.begin(); first != slot_tokens.end(); first += gpu_slots)
    most = std::max(most, gpu_slots - std::count(first, first + gpu_slots, 0));
  return most;
}

}  // namespace

TokenMatrix route_optimally(const RoutingProblem& problem) {
  const Counts experts = fewest_hosts_first(problem);
  Counts best = greedy_slot_tokens(problem);
  Count high = most_active(best, problem.placement.gpu_slots());
  Count low = ceil_div(std::ssize(experts), problem.placement.gpus());
  if (low == high) return spread(problem, std::move(best));
  for (FlowNetwork network(problem, experts); low < high;) {
    const Count middle = (low + high) / 2;
    if (std::optional<Counts> found = network.solve(middle)) {
      best = std::move(*found);
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return spread(problem, std::move(best));
}

}  // namespace warpline
