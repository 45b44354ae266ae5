// Operations on one GPU, with their streams and what each waits for.
#pragma once

#include <functional>

#include "sim/schedule.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {

/// The stream of transfers that run beside compute, which is on stream 0.
inline constexpr Count kTransferStream = 1;

/// The part of a model's step that an operation belongs to.
enum class StepPart : std::uint8_t {
  attention,   ///< with its projections, and all of a layer's norms and residuals
  all_reduce,  ///< among the tensor-parallel GPUs
  ffn,         ///< dense feed-forward layers and shared experts
  routing,     ///< the router, and the choice of replicas with any counts that it needs
  dispatch,
  permute,  ///< top-k, sorting rows by expert and summing them back, where no exchange does that
  experts,  ///< on the slowest GPU
  combine,
  head,  ///< with the embedding, and sampling or the loss
  host,
  update,  ///< the optimiser, and the transfers between data-parallel replicas
  count_
};
const Choices& choices_of(StepPart);

/// Which part of a batch an operation's work scales with.
enum class WorkFor : std::uint8_t {
  tokens,    ///< all of them alike, as in a projection
  prompts,   ///< the prompts alone, as in their attention
  decoding,  ///< the decoding sequences alone
  logits,    ///< the tokens that are sampled from
};

/// What an operation keeps in one GPU's memory.
struct Kept {
  double parameters = 0;
  double weight_bytes = 0;  ///< those parameters as inference stores them, with their scales
  Count cache_width = 0;    ///< elements of the KV cache, for each token
  DataType cache_type = DataType::bf16;
  Count cache_window = 0;        ///< most tokens of a sequence that are cached; 0 for all
  double state_bytes = 0;        ///< for each sequence, whatever its length
  double activation_bytes = 0;   ///< saved for the backward pass
  double training_bytes = 0;     ///< of the weights' quantised copies, in training
  double idle_parameters = 0;    ///< of `parameters`, those of experts that a token does not pick
  Count cache_compression = 1;   ///< tokens that share one entry of cache_width elements
  double cache_scale_bytes = 0;  ///< of each entry, besides its elements
  double pooling_bytes = 0;      ///< for each sequence: the tokens that are not yet in an entry
};

/// Under tensor parallelism a GPU has only part of some results, until a collective completes them.
struct PartialResult {
  std::string_view name;  ///< of that collective; an all-reduce has "all-reduce" after it
  CollectiveKind kind = CollectiveKind::all_reduce;
  Count bytes = 0;  ///< of the whole result; 0 if it is complete already
  /// If above 0, the collective replaces the next node, a residual add and norm of rows this wide.
  Count norm_width = 0;
};

/// Where a node stands in a tensor-parallel sublayer.
enum class Role : std::uint8_t {
  other,
  residual_stream,  ///< a norm or a residual between sublayers, which works token by token
  first_gemm,       ///< its weights are split by columns, so every GPU needs its whole input
  last,             ///< it leaves each GPU a partial sum of the sublayer's output
};

/// What the passes of a training step need to know. Gradients and casts have their node's role.
struct TrainingMarks {
  Role role = Role::other;
  bool weight_gradient = false;
  bool recomputed = false;  ///< it runs again before the backward pass
};

struct Node {
  std::string name;
  Case item;
  std::vector<TaskId> after;  ///< the nodes whose results it needs
  Count stream = 0;           ///< a stream's nodes run one at a time, in the graph's order
  Count priority = 0;         ///< higher ones take room and resources first
  Footprint leaves;           ///< room on each SM that its kernels leave to other streams
  StepPart part = StepPart::attention;
  bool backward = false;
  double gpu_share = 1;  ///< of the plan's GPUs that run it. The others idle until it ends.
  Kept kept;
  PartialResult partial;
  /// Work that is no operation of the catalogue has one of these two in place of `item`.
  std::vector<Kernel> kernels;
  std::optional<double> host_seconds;
  bool in_mixture = false;   ///< a router, routed experts or a shared expert; see plan/routing.hpp
  bool fused = false;        ///< its first kernel is fused into the previous one: no launch
  double hidden_launch = 0;  ///< the least share of each launch that overlaps the kernel before
  WorkFor work_for = WorkFor::tokens;
  TrainingMarks marks;
  std::optional<Category> counts_as;  ///< in place of its operation's category

  [[nodiscard]] bool is_operation() const { return kernels.empty() && !host_seconds; }
  [[nodiscard]] Category category() const;
};
using OperationGraph = std::vector<Node>;

/// Rebuilds the graph. `replace` appends the nodes that take each node's place, and the node's
/// users then wait for the last one appended. The graph must be in topological order.
void rewrite(OperationGraph& graph, const std::function<void(Node&, OperationGraph& out)>& replace);

struct GraphPrediction {
  std::vector<Task> tasks;
  Timeline timeline;
  /// For each node, the seconds added to its time alone because other nodes took part of L2.
  std::vector<double> cache_loss;
  double flop = 0;  ///< useful ones, of all nodes

  /// As TaskTimes::contended(), or "l2.size" if the node lost more to sharing L2.
  [[nodiscard]] std::string_view contended(TaskId node) const;
};

/// Throws an InputError that names the node, or the cycle.
GraphPrediction predict(const OperationGraph& graph, const Platform& platform,
                        const RunConditions& run);

/// The node with the GPU to itself. Throws an InputError that names it.
Prediction predict_alone(const Node& node, const Platform& platform, const RunConditions& run);

/// The node's kernels, for whole SMs and all of L2. Throws an InputError that names it.
Task task_of(const Node& node, const Platform& platform);

/// The room that `ctas` CTAs of the case's main kernel take.
Footprint room_for(const Case& item, Count ctas, const Platform& platform);

}  // namespace warpline
