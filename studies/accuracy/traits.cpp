#include "studies/accuracy/traits.hpp"

#include "workloads/kernels/linear_attention/shape.hpp"

namespace warpline {
namespace {

template <class... Text>
constexpr std::array<std::string_view, sizeof...(Text)> size_names(Text... names) {
  return {names...};
}

/// Finds a problem's traits. The FLOP count is treated as a size too: it catches a case whose sizes
/// are each in the measured range, but whose combination is not.
struct TraitsOf {
  const Lowered& lowered;

  template <std::size_t Length, class... Sizes>
  [[nodiscard]] Traits with(const std::array<std::string_view, Length>& names,
                            Sizes... sizes) const {
    static_assert(sizeof...(sizes) == Length);
    return {.impl = lowered.impl,
            .dtype = lowered.dtype,
            .regime = lowered.regime,
            .mask = lowered.mask,
            .head_dim = lowered.head_dim,
            .input = lowered.dtype,
            .plain = lowered.plain,
            .size_names = names,
            .sizes = {static_cast<double>(sizes)...}};
  }

  Traits operator()(const Gemm& gemm) const {
    static constexpr auto kNames = size_names("m", "n", "k", "flop");
    const Count rows = gemm.group_m.empty() ? gemm.m : gemm.group_m.front();
    Traits traits = with(kNames, rows, gemm.n, gemm.k, lowered.roofline.flop);
    if (!format_of(gemm.dtype).quantized()) return traits;
    traits.helper = "quantize_input";
    traits.with_helper = gemm.quantize_input;
    return traits;
  }

  Traits operator()(const Attention& problem) const {
    static constexpr auto kNames = size_names("batch", "q_len", "kv_len", "heads", "kv_heads",
                                              "heads/kv_heads", "window", "flop");
    const AttentionShape shape(problem);
    Traits traits = with(kNames, shape.batch, shape.q_len, shape.kv_len, shape.heads,
                         shape.kv_heads, shape.group(), shape.window, lowered.roofline.flop);
    traits.helper = "write_kv";
    traits.with_helper = shape.write_kv;
    traits.input = shape.source;
    // Measured windows look back only.
    traits.plain = traits.plain && (shape.window == 0 || shape.q_len == 1 || problem.causal);
    return traits;
  }

  Traits operator()(const MlaDecode& problem) const {
    static constexpr auto kNames = size_names("batch", "kv_len", "heads", "flop");
    return with(kNames, problem.batch, problem.kv_len, problem.heads, lowered.roofline.flop);
  }

  Traits operator()(const Experts& problem) const {
    static constexpr auto kNames =
        size_names("tokens", "hidden", "ffn", "topk", "experts", "local_experts", "active_experts",
                   "routed_tokens", "flop");
    const Experts all = problem.completed();
    Traits traits =
        with(kNames, all.tokens, all.hidden, all.ffn, all.topk, all.experts, all.local_experts,
             all.active_experts, all.routed_tokens, lowered.roofline.flop);
    traits.plain = traits.plain && all.multiply;
    return traits;
  }

  Traits operator()(const Collective& problem) const {
    static constexpr auto kNames = size_names(kListedSize, "bytes", "stride");
    return with(kNames, problem.gpus, problem.bytes, problem.stride);
  }

  Traits operator()(const Exchange& problem) const {
    static constexpr auto kNames =
        size_names(kListedSize, "tokens", "hidden", "topk", "experts", "sms");
    return with(kNames, problem.gpus, problem.tokens, problem.hidden, problem.topk, problem.experts,
                problem.sms);
  }

  Traits operator()(const Scan& problem) const {
    static constexpr auto kNames =
        size_names("batch", "seq_len", "heads", "head_dim", "state", "chunk", "memory_bytes");
    return with(kNames, problem.batch, problem.seq_len, problem.heads, problem.head_dim,
                problem.state, problem.chunk, lowered.memory_bytes);
  }

  Traits operator()(const LinearAttention& problem) const {
    static constexpr auto kNames =
        size_names("batch", "seq_len", "heads", "key_heads", "head_dim", "v_head_dim", "flop");
    const LinearAttentionShape shape(problem);
    return with(kNames, shape.batch, shape.seq_len, shape.heads, shape.key_heads, shape.head_dim,
                shape.v_head_dim, lowered.roofline.flop);
  }

  /// A size that the part does not depend on counts as 0.
  Traits operator()(const SparseAttention& problem) const {
    static constexpr auto kNames = size_names("batch", "q_len", "kv_len", "heads", "index_heads",
                                              "topk", "hidden", "q_rank", "memory_bytes");
    const auto in = [&](SparsePart part, Count size) {
      return problem.part == part || problem.part == SparsePart::module ? size : 0;
    };
    using enum SparsePart;
    Traits traits =
        with(kNames, problem.batch, problem.q_len, problem.kv_len, in(attention, problem.heads),
             in(indexer, problem.index_heads), problem.part == indexer ? 0 : problem.topk,
             in(module, problem.hidden), in(module, problem.q_rank), lowered.memory_bytes);
    if (problem.part == module) traits.input = problem.kv_dtype.value_or(DataType::bf16);
    return traits;
  }

  /// An operation that the record has no rows of.
  Traits operator()(const auto& /*problem*/) const {
    static constexpr auto kNames = size_names("memory_bytes");
    return with(kNames, lowered.memory_bytes);
  }
};

}  // namespace

std::size_t size_class(double seconds) {
  constexpr std::array<double, kSizeClasses - 1> kEnds{1e-5, 1e-4, 1e-3, 1e-2};
  return as_size(std::ranges::count_if(kEnds, [&](double end) { return seconds >= end; }));
}

Traits traits_of(const Case& item, const Lowered& lowered) {
  Traits traits = std::visit(TraitsOf{lowered}, item.problem);
  traits.family = family_of(item, lowered);
  return traits;
}

}  // namespace warpline
