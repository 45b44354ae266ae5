// Context parallelism. Each GPU takes a share of a sequence's tokens through everything but
// attention, which must see every key.
#include <numeric>

#include "workloads/training/chain.hpp"
#include "workloads/training/passes.hpp"

namespace warpline {
namespace {

/// Bytes of K and V for the problem's q_len tokens, in 16 bits.
double own_kv_bytes(const Attention& problem) {
  return real(problem.batch) * real(problem.q_len) * real(problem.kv_heads) *
         real(problem.head_dim + problem.v_head_dim) * kHalfBytes;
}

/// The all-to-all, and the copy that sorts its buffer by peer.
void add_trade(const Node& origin, double bytes, const TrainingLayout& layout,
               OperationGraph& out) {
  Node sort = node_for(origin, "sort by peer", list_kernel(bytes / kHalfBytes, "bf16", "bf16"));
  Node trade = node_for(origin, "all-to-all",
                        collective_of(CollectiveKind::all_to_all, layout.cp, bytes, layout.tp));
  for (Node* node : {&sort, &trade}) {
    if (!out.empty()) node->after = {out.size() - 1};
    out.push_back(std::move(*node));
  }
}

/// Ulysses: an all-to-all before the node turns a split by tokens into a split by heads, and
/// another turns it back.
void add_between_trades(Node& node, const TrainingLayout& layout, OperationGraph& out) {
  if (auto* attention = std::get_if<Attention>(&node.item.problem)) {
    attention->heads /= layout.cp;
    attention->kv_heads = std::gcd(attention->heads, ceil_div(attention->kv_heads, layout.cp));
    const double rows = real(attention->batch) * real(attention->q_len) * real(attention->heads);
    const double queries = rows * real(attention->head_dim) * kHalfBytes;
    add_trade(node, queries + own_kv_bytes(*attention), layout, out);
    out.push_back(node);
    return add_trade(node, rows * real(attention->v_head_dim) * kHalfBytes, layout, out);
  }
  // For a recurrence or sparse attention, splitting the tokens stands in for splitting the heads.
  // The bytes that it saves for backward estimate its operands; each all-to-all moves half.
  divide_tokens(node, layout.cp);
  const double bytes = operation_of(node.item).gradient(node.item, DataType::bf16).saved_bytes / 2;
  add_trade(node, bytes, layout, out);
  out.push_back(node);
  add_trade(node, bytes, layout, out);
}

/// One GPU's queries against the keys of all GPUs.
class ContextAttention {
 public:
  ContextAttention(const Node& node, const TrainingJob& job, OperationGraph& out)
      : node_(node),
        own_(std::get<Attention>(node.item.problem)),
        layout_(job.layout),
        leaves_domain_(topology_of(layout_.cp, job.platform.gpu(), layout_.tp).domains > 1),
        out_(out) {}

  void add() {
    if (own_.window > 0 && 2 * own_.window <= layout_.seq_len) return add_window();
    layout_.cp_comm == ContextExchange::all_gather ? add_gathered() : add_ring();
  }

 private:
  /// Keys and values travel forwards. Their gradients come back with them in the backward pass.
  [[nodiscard]] Node send(double share = 1) const {
    const double bytes = own_kv_bytes(own_) * share * (node_.backward ? 2 : 1);
    return node_for(node_, "send", send_of(bytes, leaves_domain_));
  }

  /// A short sliding window needs only the last keys and values of the GPUs before this one.
  void add_window() {
    out_.push_back(send(real(own_.window) / real(own_.q_len)));
    std::get<Attention>(out_.emplace_back(node_).item.problem).kv_len += own_.window;
  }

  /// Each GPU has an early and a late piece of the sequence, so all do the mean causal work.
  void add_gathered() {
    const auto among_all = [&](CollectiveKind kind) {
      const double bytes = own_kv_bytes(own_) * real(layout_.cp);
      out_.push_back(
          node_for(node_, name(kind), collective_of(kind, layout_.cp, bytes, layout_.tp)));
    };
    among_all(CollectiveKind::all_gather);
    std::get<Attention>(out_.emplace_back(node_).item.problem).kv_len =
        own_.causal ? (layout_.seq_len + own_.q_len) / 2 : layout_.seq_len;
    if (node_.backward) among_all(CollectiveKind::reduce_scatter);
  }

  /// With that same split, a GPU runs one causal block, and then half a block for each peer.
  void add_ring() {
    Node block = node_;
    block.kept = {};
    auto& others = std::get<Attention>(block.item.problem);
    if (std::exchange(others.causal, false)) others.kv_len = ceil_div(others.kv_len, 2);
    others.window = 0;
    const Count merged = own_.heads * own_.v_head_dim +
                         (node_.backward ? own_.kv_heads * (own_.head_dim + own_.v_head_dim) : 0);
    const Node merge = node_for(
        node_, "merge", {Elementwise{ElementwiseKind::residual, own_.batch * own_.q_len, merged}});
    for (Count round = 0; round < layout_.cp; ++round) {
      if (round + 1 < layout_.cp) out_.push_back(beside_next(send()));
      out_.push_back(round == 0 ? node_ : block);
      if (round > 0) out_.push_back(merge);
    }
  }

  const Node& node_;
  const Attention& own_;
  const TrainingLayout& layout_;
  bool leaves_domain_;
  OperationGraph& out_;
};

}  // namespace

void split_context(OperationGraph& graph, const TrainingJob& job) {
  const TrainingLayout& layout = job.layout;
  if (layout.cp == 1) return;
  rewrite(graph, [&](Node& node, OperationGraph& out) {
    auto* attention = std::get_if<Attention>(&node.item.problem);
    const bool mixes_tokens =
        node.category() == Category::attention || node.category() == Category::scan;
    if (attention != nullptr && layout.cp_comm != ContextExchange::a2a) {
      attention->kv_len = attention->q_len /= layout.cp;
    } else if (mixes_tokens) {
      return add_between_trades(node, layout, out);
    } else {
      divide_tokens(node, layout.cp);
    }
    out.push_back(std::move(node));
  });
}

void add_ring_attention(OperationGraph& list, const TrainingJob& job) {
  if (job.layout.cp == 1 || job.layout.cp_comm == ContextExchange::a2a) return;
  expand(list, [&](Node& node, OperationGraph& out) {
    if (std::holds_alternative<Attention>(node.item.problem))
      return ContextAttention(node, job, out).add();
    out.push_back(std::move(node));
  });
}

}  // namespace warpline
