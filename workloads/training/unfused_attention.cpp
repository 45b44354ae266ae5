// Attention as Megatron-LM ran it before FlashAttention: batched GEMMs that store every score, with
// a softmax and any dropout between them. A causal mask saves none of that work.
#include "workloads/training/chain.hpp"
#include "workloads/training/passes.hpp"

namespace warpline {
namespace {

class UnfusedAttention {
 public:
  UnfusedAttention(const Node& node, bool drops, OperationGraph& out)
      : node_(node), problem_(std::get<Attention>(node.item.problem)), drops_(drops), out_(out) {}

  void add_forward() {
    const Count queries = problem_.q_len;
    const Count keys = problem_.kv_len;
    gemm("scores", queries, keys, problem_.head_dim, GemmLayout::nt).kept = node_.kept;
    // The softmax saves its 16-bit result. Dropout saves a byte of mask, and its own result.
    const double scores = node_.marks.recomputed ? 0 : real(rows()) * real(keys);
    over_scores("softmax", "bf16", "bf16", Functor::exp).kept.activation_bytes =
        scores * kHalfBytes;
    if (drops_) {
      over_scores("dropout", "bf16", "bf16+bool", Functor::random).kept.activation_bytes =
          scores * (1 + kHalfBytes);
    }
    gemm("context", queries, problem_.v_head_dim, keys, GemmLayout::nn);
    add("transpose", eager_kernel(rows(), problem_.v_head_dim, "bf16", "bf16", Functor::copy));
  }

  void add_backward() {
    const Count queries = problem_.q_len;
    const Count keys = problem_.kv_len;
    gemm("of values", keys, problem_.v_head_dim, queries, GemmLayout::tn);
    gemm("of probabilities", queries, keys, problem_.v_head_dim, GemmLayout::nt);
    if (drops_) over_scores("of dropout", "bf16+bool", "bf16", Functor::add);
    over_scores("of softmax", "bf16+bf16", "bf16", Functor::add);
    gemm("of queries", queries, problem_.head_dim, keys, GemmLayout::nn);
    gemm("of keys", keys, problem_.head_dim, queries, GemmLayout::tn);
    add("join", eager_kernel(rows(), 2 * problem_.head_dim + problem_.v_head_dim, "bf16", "bf16",
                             Functor::copy));
  }

 private:
  [[nodiscard]] Count rows() const { return problem_.batch * problem_.heads * problem_.q_len; }

  Node& add(std::string_view suffix, Case item) {
    Node& node = out_.emplace_back(node_for(node_, suffix, std::move(item)));
    node.counts_as = Category::attention;
    return node;
  }

  Node& gemm(std::string_view suffix, Count m, Count n, Count k, GemmLayout layout) {
    const Gemm product{.m = m,
                       .n = n,
                       .k = k,
                       .dtype = problem_.dtype,
                       .batch = problem_.batch * problem_.heads,
                       .layout = layout};
    return add(suffix, {product, "", "cublas"});
  }

  /// Megatron's softmax keeps a row in registers, so each of these moves its operands once.
  Node& over_scores(std::string_view suffix, const char* reads, const char* writes,
                    Functor functor) {
    return add(suffix, eager_kernel(rows(), problem_.kv_len, reads, writes, functor,
                                    TensorFunction::fused));
  }

  const Node& node_;
  const Attention& problem_;
  bool drops_;
  OperationGraph& out_;
};

}  // namespace

void unfuse_attention(OperationGraph& list, const TrainingJob& job) {
  if (job.libraries.attention_impl != kUnfusedAttention) return;
  expand(list, [&](Node& node, OperationGraph& out) {
    if (!std::holds_alternative<Attention>(node.item.problem))
      return out.push_back(std::move(node));
    UnfusedAttention attention(node, job.dropout != DropoutWay::none, out);
    node.backward ? attention.add_backward() : attention.add_forward();
  });
}

}  // namespace warpline
