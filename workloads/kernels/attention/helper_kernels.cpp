#include "workloads/kernels/attention/helper_kernels.hpp"

#include <cmath>

#include "workloads/kernels/attention/lower.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

/// FlashAttention's own helpers: 256 threads, each of which has a few vectors of FP32 in flight.
constexpr CopyRecipe kVectorCopy{.threads = 256, .vector = 32, .instructions = 1};
constexpr double kCombineElements = 1024;  // per CTA: 8 rows of 128
constexpr double kCastInstructions = 3;    // for an element: widen, scale and round

struct Copy {
  std::string_view name;
  double elements = 0;    ///< of one launch
  double read_bytes = 0;  ///< for each element
  double write_bytes = 0;
  double read_miss = 0;
  double waits = 1;  ///< loads that a thread waits for in turn
  Count launches = 1;
  Count least_ctas = 1;
};

void add_copy(Kernels& kernels, const Copy& copy, const CopyRecipe& recipe,
              const AttentionContext& context) {
  const auto ctas =
      static_cast<Count>(std::ceil(copy.elements / real(recipe.threads * recipe.vector)));
  Kernel& kernel =
      add_stream_kernel(kernels, copy.name, std::max(ctas, copy.least_ctas), recipe.threads);
  kernel.launches = copy.launches;
  add_pass(kernel,
           {.name = "copy",
            .trips = copy.waits,
            .read_bytes = copy.elements * copy.read_bytes,
            .read_miss = copy.read_miss,
            .write_bytes = copy.elements * copy.write_bytes,
            .write_miss = context.cold,
            .arithmetic = {.other = copy.elements * recipe.instructions},
            .serial_cycles = recipe.latency / copy.waits},
           context.gpu.l2);
}

/// Elements of dQ, and of dK and dV if several query heads add to them.
double summed_elements(const AttentionShape& shape) {
  return shape.query_rows() * real(shape.head_dim) +
         (shape.group() > 1 ? shape.cache_elements(shape.kv_len) : 0);
}

constexpr Count kWholeToken = 1024;  // elements per thread; so large that only tokens set the grid

/// Stores the new keys and values, which are in the cache's type already.
void add_cache_write(Kernels& kernels, double read_miss, const AttentionContext& context) {
  const AttentionShape& shape = context.shape;
  const double bytes = shape.element_bytes();
  // A thread waits for its slot's index, and then for its row.
  Copy store{"cache write", shape.cache_elements(shape.q_len), bytes, bytes, read_miss, 2};
  store.least_ctas = ceil_div(shape.batch * shape.q_len, context.recipe.store_tokens);
  CopyRecipe recipe = context.recipe.store;
  if (context.recipe.store_addressing > 0) {
    recipe.threads =
        std::min(recipe.threads, round_up(shape.kv_heads * shape.head_dim, kWarpThreads));
    recipe.vector = kWholeToken;
    recipe.instructions +=
        context.recipe.store_addressing * real(recipe.threads * store.least_ctas) / store.elements;
  }
  add_copy(kernels, store, recipe, context);
}

/// Casts the new keys and values as it stores them, 128 elements of each head at a time.
void add_casting_cache_write(Kernels& kernels, double source_bytes,
                             const AttentionContext& context) {
  const AttentionShape& shape = context.shape;
  const AttentionRecipe& recipe = context.recipe;
  Copy store{"cache write", shape.cache_elements(shape.q_len),
             source_bytes,  shape.element_bytes(),
             context.cold,  1 + real(ceil_div(shape.head_dim, kWarpgroupThreads))};
  store.least_ctas =
      2 * shape.batch * shape.q_len * ceil_div(shape.kv_heads, recipe.casting_store_heads);
  add_copy(kernels, store,
           {recipe.store.threads, kWholeToken, kCastInstructions, recipe.store.latency}, context);
}

}  // namespace

void add_input_kernels(Kernels& kernels, const AttentionContext& context) {
  const AttentionShape& shape = context.shape;
  const AttentionRecipe& recipe = context.recipe;
  const double to = shape.element_bytes();
  const double from = recipe.casts_fp8_inputs && shape.write_kv
                          ? kHalfBytes
                          : format_of(shape.source).element_bytes;
  const double queries = shape.query_rows() * real(shape.head_dim);
  const double elements = shape.cache_elements(shape.q_len);
  const bool joins = shape.latent() && recipe.joins_mla_query;
  if (joins) {
    CopyRecipe join = kVectorCopy;
    if (from != to) join.instructions += recipe.join_cast_instructions;
    add_copy(kernels, {"join Q", queries + (from != to ? elements : 0), from, to, context.cold},
             join, context);
  } else if (from != to && kernel_shape(shape, recipe).math_type() == shape.type) {
    add_copy(kernels, {"cast Q", queries, from, to, context.cold}, recipe.cast, context);
  }
  if (!shape.write_kv) return;

  const bool casts_apart = from != to && !joins;
  if (casts_apart && shape.q_len > 1 && recipe.casting_store_heads > 0)
    return add_casting_cache_write(kernels, from, context);
  if (casts_apart) {
    const Count tensors = shape.latent() ? 1 : 2;
    CopyRecipe cast = recipe.cast;
    if (recipe.cache_cast_instructions > 0) cast.instructions = recipe.cache_cast_instructions;
    add_copy(kernels,
             {"cast K and V", elements / real(tensors), from, to, context.cold, 1, tensors}, cast,
             context);
  }
  const double gone = from == to ? 1 : miss_ratio(elements * (from + to), context.gpu.l2);
  add_cache_write(kernels, context.cold * gone, context);
  kernels[kernels.size() - 1].fused = joins;
}

void add_cache_widening(Kernels& kernels, const AttentionContext& context) {
  const AttentionShape& shape = context.shape;
  add_copy(kernels,
           {"cast cache", shape.cache_elements(shape.kv_len), shape.element_bytes(), kHalfBytes,
            context.cold},
           context.recipe.cast, context);
}

void add_repacking(Kernels& kernels, const AttentionContext& context) {
  const AttentionShape& shape = context.shape;
  const Count launches = context.recipe.repack_kernels;
  if (launches == 0 || shape.kv_heads == 1 || shape.group() == 1) return;
  const double miss = context.cold * miss_ratio(2 * shape.output_bytes(), context.gpu.l2);
  add_copy(kernels,
           {"repack Q and O", shape.output_bytes() / kHalfBytes, kHalfBytes, kHalfBytes, miss, 1,
            launches},
           context.recipe.cast, context);
}

void add_planning(Kernels& kernels, const AttentionContext& context) {
  if (context.recipe.planning == 0 || !context.shape.varlen) return;
  add_pass(add_stream_kernel(kernels, "tile planning", 1, kWarpThreads),
           {.name = "plan",
            .read_miss = context.cold,
            .serial_cycles = context.recipe.planning +
                             context.recipe.sequence_planning * real(context.shape.batch)},
           context.gpu.l2);
}

void add_combine(Kernels& kernels, const TileGrid& grid, const AttentionContext& context) {
  const AttentionRecipe& recipe = context.recipe;
  const AttentionShape& shape = context.shape;
  const double elements = shape.query_rows() * real(shape.v_head_dim);
  const Count ctas = recipe.fused_combine
                         ? grid.ctas()
                         : static_cast<Count>(std::ceil(elements / kCombineElements));
  Kernel& kernel = add_stream_kernel(kernels, "split-KV combine", ctas, kVectorCopy.threads);
  kernel.fused = recipe.fused_combine;
  StreamPass pass{.name = "combine"};
  if (grid.parts > 1) {  // if unsplit, each CTA exits at once
    const double parts = real(grid.parts);
    pass.trips = 2 + parts / recipe.combine_unroll;  // the parts' row sums come first
    pass.read_bytes = elements * parts * kFloatBytes;
    pass.read_miss = miss_ratio(pass.read_bytes, context.gpu.l2);
    pass.write_bytes = shape.output_bytes();
    pass.write_miss = context.cold;
    pass.arithmetic = {.fma = elements * parts};
    pass.serial_cycles = recipe.combine_latency / pass.trips;
  }
  add_pass(kernel, pass, context.gpu.l2);
}

void add_backward_preparation(Kernels& kernels, const AttentionContext& context) {
  const double elements = summed_elements(context.shape);
  add_copy(kernels,
           {"row sums and clearing", elements, 2 * context.shape.output_bytes() / elements,
            kFloatBytes, context.cold},
           kVectorCopy, context);
}

void add_gradient_casts(Kernels& kernels, const AttentionContext& context) {
  add_copy(
      kernels,
      {"cast gradients", summed_elements(context.shape), kFloatBytes, kHalfBytes, context.cold},
      kVectorCopy, context);
}

}  // namespace warpline
