// Finds the nodes of a graph by their names.
#pragma once

#include <algorithm>

#include "workloads/plan/operation_graph.hpp"

namespace warpline {

/// The graph's size if it has no such node.
inline TaskId node_id(const OperationGraph& graph, std::string_view name) {
  return as_size(std::ranges::find(graph, name, &Node::name) - graph.begin());
}

inline const Node& node_named(const OperationGraph& graph, std::string_view name) {
  return graph.at(node_id(graph, name));
}

template <class Problem>
Problem problem_of(const OperationGraph& graph, std::string_view name) {
  return std::get<Problem>(node_named(graph, name).item.problem);
}

inline Names node_names(const OperationGraph& graph) {
  Names names;
  for (const Node& node : graph) names.emplace_back(node.name);
  return names;
}

}  // namespace warpline
