// The result of any command. include/warpline/warpline.hpp offers it to users as a Result.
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

/// Members that cost more to compute than the rows are functions, which run only on demand.
struct Answer {
  Rows rows;
  /// Builds the text or the page from `rows`. If it is unset, the rows are shown as a table.
  std::function<void(const Rows&, Explanation&)> explain;
  /// Builds the JSON object from `rows`. If it is unset, the JSON is a list of the rows.
  std::function<Details(const Rows&)> details;
  std::function<Sentences()> notes = [] { return Sentences(); };
  bool announces_notes = false;  ///< with CSV or JSON, print the notes on standard error
  std::string evidence;          ///< which measurements back the answer
  std::shared_ptr<const ScheduledGraph> timeline;
  /// In place of a timeline, a schedule over several GPUs; see Study::spans().
  std::function<Rows()> spans = [] { return Rows(); };
  Sentences warnings;
  Sentences failures;   ///< limits that were missed, for which the program exits 1
  std::string command;  ///< the command line that gives it
};

}  // namespace warpline
