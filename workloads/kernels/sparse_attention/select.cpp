// A radix select. A CTA reads its row of scores once to build a histogram, and again to collect the
// scores above the threshold bin. It then refines that bin. A row of at most topk scores needs no
// selection.
#include <cmath>

#include "models/peaks.hpp"
#include "workloads/kernels/sparse_attention/kernels.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

constexpr double kSlotBytes = 4;  // a 32-bit index into the cache

/// A row has a score for each block of entries that its query sees.
struct ScoreRows {
  explicit ScoreRows(const SparseShape& shape)
      : picks(real(ceil_div(shape.picks_tokens() ? shape.topk : std::min(shape.topk, shape.kv_len),
                            shape.block))) {
    // A query at this position or before it keeps every entry.
    const Count whole_until = shape.topk * shape.compression;
    const Count long_queries = std::clamp<Count>(shape.kv_len - whole_until, 0, shape.q_len);
    long_rows = shape.batch * shape.kv_heads * long_queries;
    short_rows = shape.queries() * shape.kv_heads - long_rows;
    length =
        (real(shape.kv_len) - real(long_queries - 1) / 2) / real(shape.compression * shape.block);
  }

  double picks;  ///< of a row
  Count long_rows = 0;
  Count short_rows = 0;
  double length = 0;  ///< the mean of the long rows
};

/// Each pick is looked up in the page table, and stored.
StreamPass storing_picks(Count rows, double picks, const SparseContext& context) {
  const double bytes = real(rows) * picks * kSlotBytes;
  return {.name = "store picks",
          .read_bytes = bytes,
          .write_bytes = bytes,
          .write_miss = context.cold,
          .arithmetic = {.other = 2 * bytes / kSlotBytes}};
}

void add_long_rows(Kernels& kernels, const ScoreRows& rows, Count threads,
                   const SelectRecipe& recipe, const SparseContext& context) {
  const L2Spec& l2 = context.gpu.l2;
  const bool decode = context.shape.is_decode();
  const double scores = real(rows.long_rows) * rows.length;
  Kernel& kernel = add_stream_kernel(kernels, "select", rows.long_rows, threads);
  StreamPass pass{
      .name = "histogram",
      .trips = larger(
          rows.length / (real(threads) * (decode ? recipe.decode_unroll : recipe.unroll)), 1),
      .read_bytes = scores * kFloatBytes,
      .read_miss = context.cold,
      .arithmetic = {.other = scores * recipe.instructions}};
  add_pass(kernel, pass, l2);

  // Between the two reads of a score, every running CTA reads as much as a row.
  const Count running =
      context.gpu.sm.count * std::max<Count>(context.gpu.sm.max_threads / threads, 1);
  const double distance = real(std::min(rows.long_rows, running)) * rows.length * kFloatBytes;
  pass.name = "collect";
  pass.read_miss = context.cold * eviction_chance(distance / (l2.size * l2.reuse_reach));
  add_pass(kernel, pass, l2);

  StreamPass last = storing_picks(rows.long_rows, rows.picks, context);
  last.arithmetic.other += real(rows.long_rows * threads) * recipe.row_instructions;
  last.serial_cycles = decode ? recipe.decode_row : recipe.row;
  add_pass(kernel, last, l2);
}

}  // namespace

Roofline select_roofline(const SparseShape& shape, const GpuSpec& gpu) {
  const ScoreRows rows(shape);
  return memory_roofline(real(rows.long_rows) * rows.length * kFloatBytes +
                             real(rows.long_rows + rows.short_rows) * rows.picks * kSlotBytes,
                         gpu);
}

std::size_t add_select(Kernels& kernels, const SelectRecipe& recipe, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const ScoreRows rows(shape);
  // Rows of blocks are short, and take no more threads than they have scores.
  const Count blocks = round_up(ceil_div(shape.entries() + 1, shape.block), kWarpThreads);
  const Count threads = shape.block > 1 ? std::min(recipe.threads, blocks) : recipe.threads;
  const std::size_t main = kernels.size();
  if (rows.long_rows > 0) add_long_rows(kernels, rows, threads, recipe, context);
  if (rows.short_rows == 0) return main;

  Kernel& kernel = add_stream_kernel(kernels, "select", rows.short_rows, threads);
  kernel.fused = rows.long_rows > 0;
  StreamPass pass = storing_picks(rows.short_rows, rows.picks, context);
  pass.serial_cycles = recipe.short_row;
  add_pass(kernel, pass, context.gpu.l2);
  return main;
}

}  // namespace warpline
