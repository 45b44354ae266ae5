// The work of a model's step, with no times yet. transformer/lower.hpp makes a plan, the passes in
// this folder change it, and only schedule.hpp turns it into time.
#pragma once

#include "workloads/plan/operation_graph.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

/// One expert-parallel GPU's work in a layer.
struct GpuShare {
  double active_experts = 0;
  double tokens = 0;  ///< token-expert pairs
  double seconds = 0;
  double slowest = 0;  ///< 1 if the others wait for this GPU; ties share the 1
  double joules = 0;
  Amounts<Limiter> limiters;  ///< seconds

  void add(const GpuShare& other, double weight);
};

/// How a layer's tokens fall on the expert-parallel GPUs.
struct GpuShares {
  GpuShare busiest;  ///< the largest count of experts, count of tokens and time, on whichever GPU
  std::vector<GpuShare> each;

  void add(const GpuShares& other, double weight);
};

/// The operations that depend on one random batch, as routed experts do.
struct Draw {
  OperationGraph nodes;
  GpuShares shares;
};

struct LayerTypes {
  DataType dtype = DataType::bf16;      ///< in which the feed-forward part is stored
  DataType attention = DataType::bf16;  ///< of attention's GEMMs, and so of its cache
  DataType wide = DataType::bf16;       ///< of whatever is not quantised
};

/// A graph that is scheduled once, however many times a step runs it.
struct Segment {
  OperationGraph graph;
  double copies = 1;  ///< identical layers that it stands for; each has its own memory
  double runs = 1;    ///< of each copy in a step, as for micro-batches
  Counts layers;      ///< which of the model's layers those are; empty for the head and the like
  LayerKind kind;
  LayerTypes types;
  /// Where routing makes the runs differ, each of `draws` samples appends its own nodes to the
  /// graph, and a run takes their mean.
  std::function<Draw(Count sample)> draw;
  Count draws = 0;
};

/// What the busiest GPU runs in a step. Segments run one after another.
struct Plan {
  std::vector<Segment> segments;
  Count gpus = 1;
  RunConditions conditions{.sustained = true};
  /// Where the plan does not run the model as it is stored, and why; a sentence each.
  std::vector<std::string> warnings;

  void warn(std::string sentence);
};

/// What one GPU keeps for a plan: the sum of its nodes' Kept.
class Memory {
 public:
  explicit Memory(const Plan& plan);

  double parameters = 0;
  double weight_bytes = 0;
  double activation_bytes = 0;
  double training_bytes = 0;
  double idle_parameters = 0;

  /// The KV cache and the recurrent state of one sequence with `context` tokens.
  [[nodiscard]] double sequence_bytes(Count context) const;
  /// The nodes that keep a KV cache or a recurrent state, each with its count of layers.
  [[nodiscard]] std::span<const std::pair<Kept, double>> per_sequence() const {
    return per_sequence_;
  }

 private:
  std::vector<std::pair<Kept, double>> per_sequence_;  ///< each with its segment's copies
};

}  // namespace warpline
