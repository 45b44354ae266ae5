#include "workloads/kernels/experts/gather_lower.hpp"

#include <algorithm>
#include <limits>

#include "models/peaks.hpp"
#include "models/tensor_core.hpp"
#include "sim/solver.hpp"
#include "workloads/kernels/experts/gather_gemm.hpp"
#include "workloads/kernels/experts/token_kernels.hpp"

namespace warpline {
namespace {

/// Appends a layer's kernels in the order in which they run.
class GatherKernels : TokenKernels {
 public:
  GatherKernels(Kernels& kernels, const GatherLayer& layer)
      : TokenKernels(kernels, layer.problem, layer.recipe, layer.gpu.l2),
        layer_(layer),
        gather_(layer.recipe.gather),
        format_(format_of(problem_.dtype)),
        hidden_(real(layer.hidden)),
        ffn_(real(layer.ffn)) {
    cold_ = layer.cold;
  }

  LoweredGemm lower(const ExpertTile& tile) {
    LoweredGemm lowered{.roofline = roofline(), .memory_bytes = layer_.memory_bytes};
    if (problem_.permute) {
      add_topk();
      add_sort();
      // 16-bit tokens are copied only if they must be padded.
      if (format_.quantized() || layer_.hidden > problem_.hidden)
        add_input_cast(hidden_, format_.element_bytes, cast_instructions());
    }
    if (problem_.multiply) {
      lowered.main = kernels_.size();
      lowered.mapping = add_gather_gemm(kernels_, layer_, tile, ExpertProduct::up);
      if (!layer_.fuses_activation()) add_activation();
    }
    if (problem_.unpermute) add_zeros();
    if (problem_.multiply) add_gather_gemm(kernels_, layer_, tile, ExpertProduct::down);
    if (problem_.unpermute) {
      add_sum("sum", hidden_, real(summed_rows()));
      depend();
    }
    start_cold(kernels_, cold_);
    for (Kernel& kernel : kernels_) kernel.among_tensor_kernels = !problem_.multiply;
    return lowered;
  }

 private:
  /// Lets the last kernel's launch overlap the previous kernel, if the library uses dependent
  /// launches.
  void depend() { kernels_[kernels_.size() - 1].hidden_launch = gather_.hidden_launch; }

  [[nodiscard]] bool is_split() const { return problem_.local_experts < problem_.experts; }
  [[nodiscard]] Count summed_rows() const {
    return gather_.foreign_rows == ForeignRows::skipped ? problem_.routed_tokens
                                                        : problem_.tokens * problem_.topk;
  }
  [[nodiscard]] double cast_instructions() const {
    return format_.scale_block > 0 ? recipe_.block_cast_instructions : recipe_.cast_instructions;
  }

  /// The useful work, without the library's padding.
  [[nodiscard]] Roofline roofline() const {
    Roofline all = memory_roofline(2 * tokens_ * real(problem_.hidden) * kHalfBytes, layer_.gpu);
    if (!problem_.multiply) return all;
    const double up = problem_.gated ? 2 : 1;
    const double hidden = real(problem_.hidden);
    const double ffn = real(problem_.ffn);
    all.flop = 2 * real(problem_.routed_tokens) * (up + 1) * hidden * ffn;
    all.pipe_work = pipe_work(all.flop, layer_.gpu.tensor, problem_.dtype);
    all.peak_flops = peak_flops(layer_.gpu, problem_.dtype);
    all.bytes +=
        real(problem_.active_experts) * (up * ffn * layer_.weight_row_bytes(problem_.hidden) +
                                         hidden * layer_.weight_row_bytes(problem_.ffn));
    return all;
  }

  /// Lists each expert's pairs, padded to whole tiles.
  void add_sort() {
    const double pairs = real(layer_.pairs);
    const bool is_sparse = !is_split() && pairs <= gather_.unsorted_share * real(problem_.experts);
    if (is_sparse || problem_.tokens <= recipe_.fused_sort_tokens) return;
    if (gather_.count_latency > 0) {
      Kernel& count = add_stream_kernel(kernels_, "count", 1, kSortThreads);
      add_pass(count,
               {.name = "count",
                .trips = real(ceil_div(layer_.pairs, kSortThreads)),
                .read_bytes = pairs * kIndexBytes,
                .serial_cycles = gather_.count_latency},
               l2_);
      count.add_phase("offsets", Cadence::once).steps.add().chain[Wait::cycle] =
          gather_.sort_latency;
      depend();
    }
    const Count launches = gather_.sort_kernels + (is_split() ? gather_.split_sort_kernels : 0);
    if (launches == 0) return;
    Kernel& sort = add_stream_kernel(kernels_, "sort", ceil_div(layer_.pairs, recipe_.threads),
                                     recipe_.threads);
    sort.launches = launches;
    add_pass(sort,
             {.name = "sort",
              .read_bytes = pairs * kIndexBytes,
              .write_bytes = pairs * kIndexBytes,
              .serial_cycles = gather_.sort_latency},
             l2_);
    depend();
  }

  /// The activation covers all of the buffer's rows, whether or not an expert has filled them.
  void add_activation() {
    const double elements = real(layer_.buffer_rows) * ffn_;
    const double read = real(layer_.buffer_rows) * real(layer_.up_columns()) * kHalfBytes;
    const StreamPass pass{.name = "activation",
                          .read_bytes = read,
                          .read_miss = spilled(read),
                          .write_bytes = elements * kHalfBytes,
                          .write_miss = spilled(read),
                          .arithmetic = casting(elements * recipe_.activation_instructions)};
    if (problem_.dtype == DataType::fp8_block) return add_block_activation(pass, elements);
    add_buffer_kernel(pass, 2 * elements);
    if (!format_.quantized()) return;
    const double gone = spilled(elements * kHalfBytes);
    add_buffer_kernel({.name = "quantise rows",
                       .read_bytes = elements * kHalfBytes,
                       .read_miss = gone,
                       .write_bytes = elements * format_.element_bytes,
                       .write_miss = gone,
                       .arithmetic = casting(elements * cast_instructions())},
                      0);
  }

  /// A CTA takes one row of `ffn` elements, with a thread for each vector, up to 1024 threads.
  void add_buffer_kernel(StreamPass pass, double special_functions) {
    const Count vectors = ceil_div(layer_.ffn, rounded(kVectorBytes / kHalfBytes));
    const Count threads = std::min(round_up(vectors, kWarpThreads), kSortThreads);
    pass.trips = real(ceil_div(vectors, threads));
    pass.arithmetic.sfu = special_functions;
    add_pass(add_stream_kernel(kernels_, pass.name, layer_.buffer_rows, threads), pass, l2_);
    depend();
  }

  /// One kernel applies the activation and casts the result, with a thread for each element of a
  /// block. Its grid covers all pairs, and its threads work even for the rows that they skip.
  void add_block_activation(StreamPass pass, double elements) {
    const Count threads = format_.scale_block;
    const Count ctas =
        ceil_div(layer_.pairs, gather_.block_activation_rows) * ceil_div(layer_.ffn, threads);
    pass.write_bytes = elements * format_.element_bytes;
    pass.arithmetic = casting(real(ctas) * real(threads) * gather_.block_activation_instructions);
    pass.arithmetic.sfu = 2 * elements;
    add_pass(add_stream_kernel(kernels_, pass.name, ctas, threads), pass, l2_);
    depend();
  }

  /// The sum reads a row for every pair, so those of other GPUs' experts must hold zeros.
  void add_zeros() {
    if (gather_.foreign_rows != ForeignRows::zeroed_ahead || !is_split()) return;
    const double bytes = real(summed_rows()) * hidden_ * kHalfBytes;
    add_row_kernel("zero results", summed_rows(), hidden_ * kHalfBytes,
                   {.write_bytes = bytes, .write_miss = spilled(bytes)});
    depend();
  }

  const GatherLayer& layer_;
  const ExpertGatherRecipe& gather_;
  const Format& format_;
  double hidden_;
  double ffn_;
};

/// The time of the layer's two GEMMs, which are the only kernels that the tile affects. It is
/// infinite if the tile does not fit the GPU.
double seconds_with(const GatherLayer& layer, const ExpertTile& tile) {
  try {
    Kernels kernels;
    add_gather_gemm(kernels, layer, tile, ExpertProduct::up);
    add_gather_gemm(kernels, layer, tile, ExpertProduct::down);
    return tuning_seconds(kernels, layer.machine);
  } catch (const InputError&) {
    return std::numeric_limits<double>::infinity();
  }
}

}  // namespace

const ExpertTile& library_tile(const GatherLayer& layer) {
  if (!layer.problem.tuned || !layer.problem.multiply) return layer.untuned_tile();
  const std::vector<const ExpertTile*> tiles = layer.tuner_tiles();
  const ExpertTile* best = tiles.front();
  if (tiles.size() == 1) return *best;
  double least = std::numeric_limits<double>::infinity();
  for (const ExpertTile* tile : tiles) {
    const double seconds = seconds_with(layer, *tile);
    if (seconds >= least) continue;
    least = seconds;
    best = tile;
  }
  return *best;
}

LoweredGemm lower_gathering_experts(Kernels& kernels, const GatherLayer& layer,
                                    const ExpertTile& tile) {
  return GatherKernels(kernels, layer).lower(tile);
}

}  // namespace warpline
