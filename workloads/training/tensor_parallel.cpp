// Tensor and sequence parallelism. A sublayer's first GEMM is column-parallel and needs every
// token. Its last node leaves each GPU a partial sum. The backward pass mirrors both.
#include "workloads/training/chain.hpp"
#include "workloads/training/passes.hpp"

namespace warpline {
namespace {

class TensorTransfers {
 public:
  explicit TensorTransfers(const TrainingJob& job)
      : job_(job),
        tp_(job.layout.tp),
        sp_(job.layout.sp),
        puts_off_weights_(job.layout.schedule == PipelineSchedule::zero_bubble) {}

  void operator()(Node& node, OperationGraph& out) {
    const auto [role, weight_gradient, recomputed] = node.marks;
    const bool opens = role == Role::first_gemm;
    const bool closes = role == Role::last;
    const bool needs_all_tokens = node.backward ? closes && !weight_gradient : opens;
    if (node.category() == Category::quantize) {
      // Each GPU casts its own tokens, and the narrow copies are gathered.
      if (sp_ && needs_all_tokens) divide_tokens(node, tp_);
      out.push_back(std::move(node));
    } else if (needs_all_tokens && sp_) {
      add_gathered(node, out);
    } else if (closes && !node.backward) {
      add_reduced(node, out);
    } else if (opens && node.backward) {
      add_column_gradient(node, out);
    } else {
      out.push_back(std::move(node));
    }
  }

 private:
  static Node transfer(const Node& origin, Case item) {
    Node node = node_for(origin, name(std::get<Collective>(item.problem).kind), item);
    node.part = StepPart::all_reduce;
    return node;
  }

  /// `copies` is 2 if a block-scaled tensor is needed in both row and column orientations. With
  /// per-tensor scaling, one copy serves both.
  [[nodiscard]] Node gather(const Node& origin, double share = 1, double copies = 1) const {
    double bytes = job_.activation_bytes() * share;
    if (const auto* gemm = std::get_if<Gemm>(&origin.item.problem)) {
      const Format& format = format_of(gemm->dtype);
      bytes *= format.element_bytes / kHalfBytes;
      if (format.scale_block > 0)
        bytes =
            copies * (bytes + share * scale_bytes(format, job_.layout.tokens(), job_.model.hidden));
    }
    return transfer(origin, collective_of(CollectiveKind::all_gather, tp_, bytes));
  }

  [[nodiscard]] Node reduce(const Node& origin, double share = 1) const {
    return transfer(origin,
                    collective_of(sp_ ? CollectiveKind::reduce_scatter : CollectiveKind::all_reduce,
                                  tp_, job_.activation_bytes() * share));
  }

  /// The share of a transfer that overlaps the node's GEMM. Of its tp pieces, one stays exposed.
  [[nodiscard]] double share_beside(const Node& node) const {
    const auto* gemm = std::get_if<Gemm>(&node.item.problem);
    const bool overlaps = job_.framework.overlap_tensor && sp_ && gemm != nullptr &&
                          !is_fp4(gemm->dtype) && node.part != StepPart::head;
    return overlaps ? 1 - 1 / real(tp_) : 0;
  }

  void add_gathered(Node& node, OperationGraph& out) const {
    const double copies = node.backward ? 2 : 1;  // wgrad needs the transposed copy
    const double beside = share_beside(node);
    out.push_back(gather(node, 1 - beside, copies));
    if (beside > 0) out.push_back(beside_next(gather(node, beside, copies)));
    if (!node.backward) node.kept.activation_bytes /= real(tp_);  // backward gathers the rest
    out.push_back(std::move(node));
  }

  void add_reduced(const Node& node, OperationGraph& out) const {
    const double beside = share_beside(node);
    if (beside > 0) out.push_back(beside_next(reduce(node, beside)));
    out.push_back(node);
    out.push_back(reduce(node, 1 - beside));
  }

  /// In a column-parallel layer, dgrad's result must be reduced, and with `sp` wgrad needs the
  /// input gathered again. The gather can overlap dgrad, and the reduction can overlap wgrad.
  void add_column_gradient(const Node& node, OperationGraph& out) const {
    const bool of_weights = node.marks.weight_gradient;
    if (job_.framework.overlap_tensor_backward && !puts_off_weights_) {
      if (of_weights || sp_) out.push_back(beside_next(of_weights ? reduce(node) : gather(node)));
      out.push_back(node);
      return;
    }
    if (of_weights && sp_) out.push_back(gather(node));
    out.push_back(node);
    if (!of_weights) out.push_back(reduce(node));
  }

  const TrainingJob& job_;
  Count tp_;
  bool sp_;
  bool puts_off_weights_;
};

}  // namespace

void split_sequence(OperationGraph& graph, const TrainingJob& job) {
  for (Node& node : graph) {
    if (job.layout.sp && node.marks.role == Role::residual_stream)
      divide_tokens(node, job.layout.tp);
  }
}

void add_tensor_transfers(OperationGraph& list, const TrainingJob& job) {
  if (job.layout.tp > 1) expand(list, TensorTransfers(job));
}

}  // namespace warpline
