// What any command finds. include/warpline/warpline.hpp offers it to users as a Result.
#pragma once

#include <functional>

#include "studies/explanation.hpp"
#include "workloads/plan/operation_graph.hpp"

namespace warpline {

using Sentences = std::vector<std::string>;

inline void append(Sentences& sentences, const Sentences& more) {
  sentences.insert(sentences.end(), more.begin(), more.end());
}

struct ScheduledGraph {
  OperationGraph graph;
  GraphPrediction prediction;
};

/// An answer whose JSON is one object: the members of one row, and then named lists.
struct Details {
  Rows members;
  std::vector<std::pair<std::string, Rows>> lists;
};

/// Whatever costs more than the rows is a function, so that only those who want it pay.
struct Answer {
  Rows rows;
  /// It is given `rows`. With no such function, people get those as a table.
  std::function<void(const Rows&, Explanation&)> explain;
  /// It is given `rows`. With no such function, JSON is a list of those.
  std::function<Details(const Rows&)> details;
  std::function<Sentences()> notes = [] { return Sentences(); };
  bool announces_notes = false;  ///< beside CSV or JSON, the program prints them on standard error
  std::string evidence;          ///< which measurements back the answer
  std::shared_ptr<const ScheduledGraph> timeline;
  /// In place of a timeline, a schedule over several GPUs; see Study::spans().
  std::function<Rows()> spans = [] { return Rows(); };
  Sentences warnings;
  Sentences failures;   ///< limits that were missed, for which the program exits 1
  std::string command;  ///< the command line that gives it
};

}  // namespace warpline
