#include "sim/task_graph.hpp"

#include <algorithm>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpline {
namespace {

using Graph = boost::compressed_sparse_row_graph<>;

/// Walks from each task to those that it waits for, so tasks finish in an order that can run.
class Sorter : public boost::default_dfs_visitor {
 public:
  Sorter(std::span<const Task> tasks, std::vector<TaskId>& order) : tasks_(tasks), order_(&order) {}

  void discover_vertex(TaskId task, const Graph& /*graph*/) { path_.push_back(task); }
  void finish_vertex(TaskId task, const Graph& /*graph*/) {
    path_.pop_back();
    order_->push_back(task);
  }
  void back_edge(Graph::edge_descriptor edge, const Graph& graph) {
    std::vector<std::string> cycle;
    path_.push_back(boost::target(edge, graph));
    for (auto task = std::ranges::find(path_, path_.back()); task != path_.end(); ++task) {
      cycle.push_back("'" + tasks_[*task].name + "'");
    }
    throw InputError("the graph has a cycle: " + join(cycle, " waits for "));
  }

 private:
  std::span<const Task> tasks_;
  std::vector<TaskId>* order_;
  std::vector<TaskId> path_;
};

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c == '\n' ? "\\n" : c == '&' ? "&amp;" : std::string(1, c);
  }
  return quoted + '"';
}

}  // namespace

Prerequisites prerequisites(std::span<const Task> tasks) {
  Prerequisites all(tasks.size());
  for (TaskId task = 0; task < tasks.size(); ++task) {
    all[task] = tasks[task].after;
    for (TaskId earlier = task; earlier-- > 0;) {
      if (tasks[earlier].stream != tasks[task].stream) continue;
      if (!contains(all[task], earlier)) all[task].push_back(earlier);
      break;
    }
  }
  return all;
}

std::vector<TaskId> running_order(std::span<const Task> tasks, const Prerequisites& before) {
  std::vector<std::pair<TaskId, TaskId>> edges;
  edges.reserve(2 * tasks.size());
  for (TaskId task = 0; task < tasks.size(); ++task) {
    for (const TaskId earlier : before[task]) edges.emplace_back(task, earlier);
  }
  const Graph waits(boost::edges_are_sorted, edges.begin(), edges.end(), tasks.size(),
                    edges.size());
  std::vector<TaskId> order;
  order.reserve(tasks.size());
  std::vector<boost::default_color_type> colours(tasks.size());
  boost::depth_first_search(waits, Sorter(tasks, order), colours.data());
  return order;
}

std::vector<TaskId> critical_path(std::span<const Task> tasks, std::span<const TaskId> order,
                                  std::span<const double> seconds) {
  std::vector<double> ends(tasks.size());
  const auto latest = [&](std::span<const TaskId> among) {
    return *std::ranges::max_element(among, {}, [&](TaskId task) { return ends[task]; });
  };
  for (const TaskId task : order) {
    ends[task] = seconds[task] + (tasks[task].after.empty() ? 0 : ends[latest(tasks[task].after)]);
  }
  std::vector<TaskId> path;
  for (std::span<const TaskId> among = order; !among.empty(); among = tasks[path.back()].after) {
    path.push_back(latest(among));
  }
  std::ranges::reverse(path);
  return path;
}

std::string graphviz(std::span<const Task> tasks, std::span<const std::string> labels,
                     std::span<const TaskId> marked) {
  std::string nodes;
  std::string edges;
  for (TaskId task = 0; task < tasks.size(); ++task) {
    nodes += fmt::format("{} [label={}, {}];\n", task, dot_string(labels[task]),
                         contains(marked, task) ? "penwidth=2.5" : "color=gray50");
    for (const TaskId earlier : tasks[task].after)
      edges += fmt::format("{}->{} ;\n", earlier, task);
  }
  return "digraph G {\nnode [shape=box, style=rounded, fontname=Helvetica];\n" + nodes + edges +
         "}\n";
}

}  // namespace warpline
