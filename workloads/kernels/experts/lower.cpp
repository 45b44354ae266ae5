#include "workloads/kernels/experts/lower.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "workloads/kernels/experts/token_kernels.hpp"

namespace warpline {
namespace {

constexpr double kThreadElements = 8;   // per thread, in kernels that write microscales
constexpr double kLoneStoreBytes = 32;  // L2 handles a store of one byte as a whole sector

/// The waits that a kernel has once, however many waves it runs.
Latency& start_of(Kernel& kernel) {
  Phase* once = std::ranges::find(kernel.phases, Cadence::once, &Phase::cadence);
  return (once != kernel.phases.end() ? once->steps[0]
                                      : kernel.add_phase("start", Cadence::once).steps.add())
      .chain;
}

/// Appends the kernels of a library that permutes the rows, in the order in which they run.
class ExpertKernels : TokenKernels {
 public:
  ExpertKernels(Kernels& kernels, const ExpertsContext& context,
                std::array<GemmMapping, 2>& mappings)
      : TokenKernels(kernels, context.problem, context.recipe, context.gpu.l2),
        mappings_(mappings),
        context_(context),
        format_(format_of(problem_.dtype)),
        block_scaled_(problem_.dtype == DataType::fp8_block),
        rows_(real(problem_.routed_tokens)),
        hidden_(real(problem_.hidden)),
        ffn_(real(problem_.ffn)),
        row_bytes_(block_scaled_ ? kHalfBytes : format_.element_bytes) {
    const double weights = real(problem_.active_experts) * matrices() * hidden_ * ffn_;
    lowered_.memory_bytes =
        weights * format_.element_bytes +
        kHalfBytes * (2 * (tokens_ + rows_) * hidden_ + rows_ * matrices() * ffn_);
    cold_ = cold_share(lowered_.memory_bytes, context.replay_copies, l2_);
  }

  LoweredGemm lower() {
    if (problem_.permute) {
      add_topk();
      if (format_.quantized() && !block_scaled_)
        add_input_cast(hidden_, format_.element_bytes, recipe_.cast_instructions);
      add_sort();
      add_permute();
      if (block_scaled_) add_block_cast(hidden_);
    }
    if (problem_.multiply) add_gemms();
    if (problem_.unpermute) add_sum("un-permute", hidden_, rows_);
    for (Kernel& kernel : kernels_) {
      kernel.among_tensor_kernels = !problem_.multiply;
      // Weights that overflow L2 push out each kernel's instructions and arguments too.
      if (!kernel.fused) start_of(kernel)[Wait::dram] += cold_ * recipe_.cold_misses;
    }
    lowered_.roofline.bytes += 2 * tokens_ * hidden_ * kHalfBytes;
    return lowered_;
  }

 private:
  void add_gemms() {
    if (!block_scaled_)  // DeepGEMM's kernels read the experts' offsets themselves
      add_index_kernels("GEMM addresses", recipe_.index_kernels, 1, problem_.local_experts);
    const std::array<Gemm, 2> gemms = expert_gemms(problem_);
    const LoweredGemm up = add_product(gemms[0], mappings_[0]);
    add_activation();
    if (block_scaled_) add_block_cast(ffn_);
    add_product(gemms[1], mappings_[1]);
    lowered_.main = up.main;
    lowered_.mapping = up.mapping;
  }

  [[nodiscard]] double matrices() const { return problem_.gated ? 3 : 2; }

  /// Every thread of the CTA first works out the row's addresses, even if the row is too short to
  /// give it an element. Microscales are stored by expert, so with them it also does a binary
  /// search of the experts' offsets.
  void add_routed_row_kernel(std::string_view name, double width, double element_bytes,
                             StreamPass pass) {
    const double steps = format_.microscaled ? std::log2(2 * real(problem_.local_experts)) : 0;
    double instructions =
        real(recipe_.threads) * (recipe_.row_instructions + steps * recipe_.search_instructions);
    double vectors = width * element_bytes / kVectorBytes;
    if (format_.microscaled) {
      vectors = width / kThreadElements;
      instructions += vectors * recipe_.microscale_instructions;
    }
    pass.arithmetic.fma += rows_ * instructions / 2;
    pass.arithmetic.alu += rows_ * instructions / 2;
    add_row_kernel(name, problem_.routed_tokens, vectors * kVectorBytes, pass);
    add_scale_padding(width);
  }

  void add_index_kernels(std::string_view name, Count launches, Count ctas, Count threads,
                         double ranking_cycles = 0) {
    if (launches == 0) return;
    threads = std::min(round_up(threads, kWarpThreads), kSortThreads);
    Kernel& kernel = add_stream_kernel(kernels_, name, ctas, threads);
    kernel.launches = launches;
    const double bytes = real(ctas * threads) * kIndexBytes;
    add_pass(kernel,
             {.name = name,
              .read_bytes = bytes,
              .write_bytes = bytes,
              .serial_cycles = recipe_.kernel_latency + ranking_cycles},
             l2_);
  }

  /// One CTA sorts up to `fused_sort_tokens`. More tokens take three kernels: a count for each
  /// expert and block of tokens, the sums of those counts, and a merge.
  void add_sort() {
    if (problem_.tokens <= recipe_.fused_sort_tokens)
      return add_index_kernels("sort", 1, 1, problem_.tokens, tokens_ * recipe_.sort_token_latency);
    const Count ctas = problem_.local_experts * ceil_div(problem_.tokens, kSortThreads);
    add_index_kernels("sort", 2, ctas, problem_.tokens);
    add_index_kernels("sort", 1, 1, ctas);
  }

  /// Rows are copied in the experts' order, so a token's copies are read far apart.
  void add_permute() {
    const double bytes = rows_ * hidden_ * row_bytes_;
    const double first_reads = std::min(tokens_ / rows_, 1.0);
    const double gone = spilled(bytes);
    add_routed_row_kernel("permute", hidden_, row_bytes_,
                          {.read_bytes = bytes,
                           .read_miss = std::lerp(gone, cold_, first_reads),
                           .write_bytes = bytes,
                           .write_miss = gone});
  }

  void add_activation() {
    const double elements = rows_ * ffn_;
    const double read = elements * (matrices() - 1) * kHalfBytes;
    Instructions mix = casting(elements * recipe_.activation_instructions);
    mix.sfu = 2 * elements;
    add_routed_row_kernel("activation", ffn_, kHalfBytes,
                          {.read_bytes = read,
                           .read_miss = spilled(read),
                           .write_bytes = elements * row_bytes_,
                           .write_miss = spilled(read),
                           .arithmetic = mix});
  }

  /// A warp casts one block at a time, and waits for its load and then its reduction. With few CTAs
  /// on an SM, nothing hides those waits.
  void add_block_cast(double width) {
    const double elements = rows_ * width;
    const double gone = spilled(elements * kHalfBytes);
    const Count warps = problem_.routed_tokens * ceil_div(rounded(width), format_.scale_block);
    const Count work = ceil_div(warps * kWarpThreads, recipe_.threads);
    const Count most = problem_.wide_cast ? 0 : recipe_.block_cast_ctas * context_.gpu.sm.count;
    const Count ctas = std::min(work, or_else(most, work));
    add_pass(add_stream_kernel(kernels_, "quantise rows", ctas, recipe_.threads),
             {.name = "cast",
              .trips = real(ceil_div(work, ctas)),
              .read_bytes = elements * kHalfBytes,
              .read_miss = gone,
              .write_bytes = elements,
              .write_miss = gone,
              .arithmetic = casting(elements * recipe_.block_cast_instructions),
              .serial_cycles = recipe_.block_cast_latency},
             l2_);
  }

  /// Extends the last kernel to zero the scales that pad each expert's rows to a whole tile.
  void add_scale_padding(double width) {
    if (!format_.microscaled) return;
    const Count each = ceil_div(problem_.routed_tokens, problem_.active_experts);
    const Count rows = problem_.active_experts * (round_up(each, kScaleTileRows) - each);
    Kernel& kernel = add_stream_kernel(kernels_, "scale padding",
                                       problem_.local_experts * kScaleTileRows, recipe_.threads);
    kernel.fused = true;
    start_of(kernel)[Wait::cycle] = recipe_.padding_latency;
    const double scales = real(rows) * width / real(format_.scale_block);
    add_pass(kernel,
             {.name = "padding",
              .write_bytes = scales * kLoneStoreBytes,
              .arithmetic = casting(real(rows * recipe_.threads) * recipe_.padding_instructions),
              .serial_cycles = recipe_.expert_latency},
             l2_);
  }

  LoweredGemm add_product(const Gemm& gemm, GemmMapping& mapping) {
    const GemmShape useful(gemm);
    const Count padded_rows = recipe_.row_padding * useful.row_tiles(recipe_.row_padding);
    const LoweredGemm product =
        lower_product(kernels_, mapping,
                      {useful, context_.gemm_recipe, context_.gpu, context_.machine,
                       useful.input_bytes() * real(padded_rows) / rows_, useful.weight_bytes(),
                       cold_, padded_rows > useful.rows ? cold_ : spilled(useful.input_bytes()),
                       real(padded_rows) / rows_ * (block_scaled_ ? 1 : recipe_.result_cost)});
    mapping = portable(product.mapping, {}, context_.gemm_recipe);
    Kernel& kernel = kernels_[product.main];
    kernel.name = "grouped GEMM";
    if (context_.replay_copies > 0 && !problem_.tuned)
      kernel.tensor_activity *= recipe_.benchmark_activity;
    if (block_scaled_)
      start_of(kernel)[Wait::cycle] += recipe_.expert_latency * real(problem_.local_experts);

    Roofline& all = lowered_.roofline;
    const Roofline before = std::exchange(all, product.roofline);
    all.flop += before.flop;
    all.pipe_work += before.pipe_work;
    all.bytes = before.bytes + useful.weight_bytes();
    return product;
  }

  std::array<GemmMapping, 2>& mappings_;
  const ExpertsContext& context_;
  const Format& format_;
  bool block_scaled_;
  double rows_;  ///< token-expert pairs
  double hidden_;
  double ffn_;
  double
      row_bytes_;  ///< of an element between the kernels; block scales come in a cast of their own
  LoweredGemm lowered_;
};

}  // namespace

LoweredGemm lower_experts(Kernels& kernels, const ExpertsContext& context) {
  std::array<GemmMapping, 2> mappings;
  return lower_experts(kernels, context, mappings);
}

LoweredGemm lower_experts(Kernels& kernels, const ExpertsContext& context,
                          std::array<GemmMapping, 2>& mappings) {
  return ExpertKernels(kernels, context, mappings).lower();
}

std::array<Gemm, 2> expert_gemms(const Experts& problem) {
  const auto gemm_of = [&](Count n, Count k) {
    Gemm gemm{.n = n, .k = k, .dtype = problem.dtype, .group_m = problem.expert_tokens};
    if (gemm.group_m.empty()) {
      gemm.m = problem.routed_tokens;
      gemm.groups = problem.active_experts;
    }
    return gemm;
  };
  return {gemm_of((problem.gated ? 2 : 1) * problem.ffn, problem.hidden),
          gemm_of(problem.hidden, problem.ffn)};
}

}  // namespace warpline
