// Kernels in which each thread has elements of its own.
#include <cmath>

#include "workloads/kernels/tensor/lower.hpp"

namespace warpline {
namespace {

constexpr double kSectorBytes = 32;
constexpr double kLineBytes = 128;
constexpr double kUnrolled = 4;  ///< elements of a thread in the kernels that are not vectorised
constexpr double kMostLoadedAtOnce = 16;  ///< elements of each input, by one thread

double operand_count(const TensorShape& shape) {
  return real(std::ssize(shape.reads) + std::ssize(shape.writes));
}

/// A kernel with `cta_elements` elements per CTA, unless the problem overrides that.
PlainKernel grid_of(const TensorContext& context, Count threads, double cta_elements) {
  const TensorKernel& problem = context.problem;
  if (problem.cta_elements > 0) cta_elements = real(problem.cta_elements);
  return {.name = name(problem.function),
          .ctas = std::ceil(context.shape.elements / cta_elements),
          .threads = or_else(problem.cta_threads, threads)};
}

double thread_elements(const PlainKernel& kernel, const TensorShape& shape) {
  return std::ceil(shape.elements / kernel.ctas / real(kernel.threads));
}

/// Adds every operand's bytes, where a warp takes `run` adjacent elements at once. L1 merges a
/// CTA's reads of one sector, but not its writes. L2 merges accesses across as many elements as it
/// holds.
void add_operand_bytes(PlainKernel& kernel, const TensorContext& context, double run) {
  const TensorShape& shape = context.shape;
  const double in_l2 = shape.elements * context.gpu.l2.size * context.gpu.l2.usable / shape.bytes();
  const auto moved = [&](const Operand& operand, double merged) {
    return MovedBytes{shape.touched_bytes(operand, run, kLineBytes),
                      shape.touched_bytes(operand, merged, kSectorBytes),
                      shape.touched_bytes(operand, in_l2, kSectorBytes)};
  };
  for (const Operand& operand : shape.reads)
    kernel.read += moved(operand, shape.elements / kernel.ctas);
  for (const Operand& operand : shape.writes) kernel.written += moved(operand, run);
}

/// A kernel whose threads load vectors of every input, and then work and store.
void add_vector_work(PlainKernel& kernel, const TensorContext& context) {
  const TensorShape& shape = context.shape;
  add_operand_bytes(kernel, context, real(kWarpThreads) * kMostLoadedAtOnce);
  kernel.instructions = context.arithmetic(context.problem.functor, shape.elements);
  for (const auto* list : {&shape.reads, &shape.writes}) {
    for (const Operand& operand : *list) {
      const double elements = operand.strides.empty() ? operand.own_elements : shape.elements;
      kernel.instructions =
          kernel.instructions + PlainContext::vector_accesses(elements, operand.element_bytes);
    }
  }
  const double each = thread_elements(kernel, shape);
  kernel.trips = shape.reads.empty() ? 0 : each <= kMostLoadedAtOnce ? 1 : each / kUnrolled;
}

void add_scalar_work(PlainKernel& kernel, const TensorContext& context) {
  const TensorShape& shape = context.shape;
  add_operand_bytes(kernel, context, real(kWarpThreads));
  kernel.instructions = context.arithmetic(context.problem.functor, shape.elements) +
                        context.scalar_accesses(shape.elements * operand_count(shape));
  kernel.trips = shape.reads.empty() ? 0 : thread_elements(kernel, shape);
}

/// OffsetCalculator.cuh: for each dim, a division done as a multiply, and one multiply per operand.
Instructions offset_instructions(const TensorContext& context, double rank) {
  const double division = context.recipe.stride_instructions;
  const Instructions for_dim{.alu = 0.3 * division,
                             .imul = 0.2 * division + operand_count(context.shape),
                             .other = 0.5 * division};
  return for_dim * (rank * context.shape.elements);
}

/// Whether the operands' types differ. A mask, or a comparison's result, needs no cast.
bool casts(const TensorContext& context) {
  const TensorShape& shape = context.shape;
  const bool copies = context.problem.functor == Functor::copy;
  double size = 0;
  for (const auto* list : {&shape.reads, &shape.writes}) {
    for (const Operand& operand : *list) {
      if (operand.element_bytes == 1 && !copies) continue;
      if (size > 0 && size != operand.element_bytes) return true;
      size = operand.element_bytes;
    }
  }
  return false;
}

/// CUDALoops.cuh. A cast from FP32 to 16 bits has a vectorised kernel of its own.
TensorAccess usual_map_access(const TensorContext& context) {
  const TensorShape& shape = context.shape;
  if (!shape.is_dense()) return TensorAccess::strided;
  const bool rounds = context.problem.functor == Functor::copy && shape.reads.size() == 1 &&
                      shape.reads[0].element_bytes == kFloatBytes &&
                      shape.writes[0].element_bytes == kHalfBytes;
  return casts(context) && !rounds ? TensorAccess::unrolled : TensorAccess::vectorized;
}

}  // namespace

void add_map_kernel(const TensorContext& context) {
  const TensorShape& shape = context.shape;
  const TensorRecipe& recipe = context.recipe;
  const TensorAccess access = context.problem.access.value_or(usual_map_access(context));
  if (access == TensorAccess::vectorized) {
    PlainKernel kernel = grid_of(context, recipe.threads, real(recipe.threads * recipe.vector));
    add_vector_work(kernel, context);
    return context.add(kernel);
  }
  const bool is_strided = access == TensorAccess::strided;
  const bool halves = is_strided && !casts(context) && shape.writes[0].element_bytes >= kFloatBytes;
  PlainKernel kernel =
      grid_of(context, recipe.threads, real(recipe.threads) * kUnrolled / (halves ? 2 : 1));
  add_scalar_work(kernel, context);
  if (is_strided) {
    // A store may alias the next load, so a thread's elements go one after another.
    kernel.instructions =
        kernel.instructions + offset_instructions(context, real(shape.merged_rank()));
  }
  if (casts(context)) {
    // Each load is converted in its own branch of a switch, before the next can start.
    kernel.trips *= real(std::ssize(shape.reads));
    kernel.instructions.other += recipe.cast_instructions * shape.elements * operand_count(shape);
  } else if (!is_strided) {
    kernel.trips = std::ceil(kernel.trips / kMostLoadedAtOnce);
  }
  context.add(kernel);
}

/// Shape.cu. It finds each element's place in the output by divisions, and in a strided input too.
void add_concat_kernel(const TensorContext& context) {
  constexpr Count kStridedThreads = 512;
  const TensorShape& shape = context.shape;
  const TensorAccess access = context.problem.access.value_or(
      shape.is_dense() ? TensorAccess::unrolled : TensorAccess::strided);
  const bool is_strided = access == TensorAccess::strided;
  const double vector = kVectorBytes / shape.writes[0].element_bytes;
  const Count threads = is_strided ? kStridedThreads : context.recipe.threads;
  PlainKernel kernel = grid_of(context, threads, real(threads) * (is_strided ? 1 : vector));
  if (is_strided) kernel.ctas = std::min(kernel.ctas, context.resident_ctas(threads));
  add_vector_work(kernel, context);
  const double divisions = shape.elements * real(std::ssize(shape.dims) - 1);
  if (is_strided) {
    kernel.trips = thread_elements(kernel, shape);
    kernel.instructions =
        context.scalar_accesses(2 * shape.elements) + context.divisions(2 * divisions);
  } else if (access == TensorAccess::unrolled) {
    kernel.instructions = context.scalar_accesses(shape.elements) + context.divisions(divisions);
  } else {
    kernel.instructions = kernel.instructions + context.divisions(divisions / vector);
  }
  kernel.launches = or_else(context.problem.kernel_count, 1);
  context.add(kernel);
}

/// Indexing.cu, IndexKernel.cu and ScatterGatherKernel.cu. A gather's first input, or a scatter's
/// output, is accessed through indices. Each index selects one contiguous run, made of the dims
/// after the indexed one.
void add_indexing_kernel(const TensorContext& context) {
  constexpr double kLoopingCtasPerSm = 8;
  const TensorShape& shape = context.shape;
  const bool gathers = context.problem.function == TensorFunction::gather;
  const Operand& indexed = gathers ? shape.reads[0] : shape.writes[0];
  const Operand& direct = gathers ? shape.writes[0] : shape.reads[0];
  const double run = product_of(std::span(shape.dims).subspan(as_size(shape.axes.back()) + 1));
  const double run_bytes = run * indexed.element_bytes;
  const TensorAccess access = context.problem.access.value_or(
      gathers && run_bytes >= kLineBytes ? TensorAccess::vectorized : TensorAccess::strided);
  const double vector =
      access == TensorAccess::vectorized ? kVectorBytes / indexed.element_bytes : 1;
  const Count threads = context.recipe.threads;
  PlainKernel kernel = grid_of(
      context, threads, real(threads) * (access == TensorAccess::strided ? kUnrolled : vector));
  if (access == TensorAccess::unrolled)
    kernel.ctas = std::min(kernel.ctas, kLoopingCtasPerSm * real(context.gpu.sm.count));

  const double runs = shape.elements / run;
  const double sectors = runs * std::max(run_bytes, kSectorBytes);
  const double table = indexed.own_elements * indexed.element_bytes;
  const MovedBytes through_indices{runs * std::max(run_bytes, kLineBytes), sectors,
                                   table > 0 ? std::min(table, sectors) : sectors};
  (gathers ? kernel.read : kernel.written) += through_indices;
  if (!gathers && context.problem.functor != Functor::copy) kernel.read += through_indices;
  (gathers ? kernel.written : kernel.read) +=
      MovedBytes::once(shape.elements * direct.element_bytes);
  for (const Operand& indices : std::span(shape.reads).subspan(1))
    kernel.read += MovedBytes::once(shape.touched_bytes(indices, shape.elements, 1));

  const double accesses = shape.elements / vector;
  kernel.trips = std::ceil(thread_elements(kernel, shape) / vector);
  // Each trip first loads its index, which in a long run is in L1 after the first.
  kernel.cached_trips = run < real(kernel.threads) ? kernel.trips : 1;
  kernel.instructions = context.scalar_accesses(3 * accesses) + context.divisions(2 * accesses);
  context.add(kernel);
}

/// A thread divides to find its output's coordinates, and then loops over its window, row by row.
void add_stencil_kernel(const TensorContext& context) {
  constexpr Count kThreads = 256;
  const TensorShape& shape = context.shape;
  const double taps = real(context.problem.taps);
  PlainKernel kernel = grid_of(context, kThreads, kThreads);
  add_scalar_work(kernel, context);
  const double loads = shape.elements * taps * real(std::ssize(shape.reads));
  kernel.read.l1 = std::max(kernel.read.l1, loads / real(kWarpThreads) * kLineBytes);
  kernel.trips *= std::sqrt(taps);
  // Each tap also has its loop's bound, and an address from two coordinates.
  kernel.instructions = kernel.instructions + context.scalar_accesses(2 * loads) +
                        context.divisions(shape.elements * real(std::ssize(shape.dims)));
  context.add(kernel);
}

/// MultiTensorApply.cuh: a CTA for each chunk, and as many launches as their addresses need.
void add_foreach_kernels(const TensorContext& context) {
  constexpr Count kThreads = 512;
  constexpr double kChunk = 65536;
  constexpr double kChunksInLaunch = 320;
  constexpr Count kMostRegisters = 64;
  PlainKernel kernel = grid_of(context, kThreads, kChunk);
  add_vector_work(kernel, context);
  kernel.trips = std::ceil(thread_elements(kernel, context.shape) / kUnrolled);
  if (context.shape.reads.size() > 2) kernel.registers = kMostRegisters;
  kernel.launches = or_else(context.problem.kernel_count,
                            static_cast<Count>(std::ceil(kernel.ctas / kChunksInLaunch)));
  context.add(kernel);
}

void add_fused_kernel(const TensorContext& context) {
  const TensorRecipe& recipe = context.recipe;
  const bool reduces = !context.problem.axes.empty();
  const double usual = real(recipe.threads * recipe.vector);
  PlainKernel kernel = grid_of(context, recipe.threads,
                               reduces ? std::max(usual, context.shape.axis_elements()) : usual);
  add_vector_work(kernel, context);
  // A fused kernel's loops are tuned to keep several vectors in flight.
  kernel.trips =
      std::min(kernel.trips, std::ceil(thread_elements(kernel, context.shape) / kMostLoadedAtOnce));
  kernel.sums = reduces ? 1 : 0;
  context.add(kernel);
}

}  // namespace warpline
