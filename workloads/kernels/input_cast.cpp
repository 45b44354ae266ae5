#include "workloads/kernels/input_cast.hpp"

#include <algorithm>

#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

struct Grid {
  Count ctas = 0;
  Count trips = 1;
  Count rows_per_cta = 1;
};

Grid grid_for(const InputCast& problem, const InputCastRecipe& recipe, const GpuSpec& gpu) {
  const Count cta_elements = recipe.threads * recipe.vector;
  if (!recipe.by_rows) return {ceil_div(problem.rows * problem.columns, cta_elements)};
  const Count threshold = recipe.warp_rows_from + recipe.warp_rows_per_sm * gpu.sm.count;
  const bool warp_rows = threshold > 0 && problem.rows >= threshold;
  const Count rows_per_cta = warp_rows ? recipe.threads / kWarpThreads : 1;
  return {ceil_div(problem.rows, rows_per_cta),
          ceil_div(problem.columns * rows_per_cta, cta_elements), rows_per_cta};
}

}  // namespace

Schema<InputCastRecipe> InputCastRecipe::schema() {
  return Schema<InputCastRecipe>()
      .add("threads", &InputCastRecipe::threads, "threads in a CTA", between(32, 1024))
      .add("vector", &InputCastRecipe::vector, "elements that a thread loads at once",
           between(1, 1024))
      .add("by_rows", &InputCastRecipe::by_rows, "each CTA loops over one row")
      .add("warp_rows_from", &InputCastRecipe::warp_rows_from,
           "row count from which each warp takes a row; 0 for never", between(0, 1e9))
      .add("warp_rows_per_sm", &InputCastRecipe::warp_rows_per_sm, "added to warp_rows_from per SM",
           between(0, 1e6))
      .add("instructions", &InputCastRecipe::instructions, "thread instructions for an element",
           between(0, 1e4))
      .add("unroll", &InputCastRecipe::unroll, "loads that a thread has in flight along its row",
           between(0.1, 1024))
      .add("latency", &InputCastRecipe::latency, "serial instructions after each load",
           between(0, 1e6, Dimension::cycles));
}

[[gnu::flatten]] void add_input_cast(Kernels& kernels, const InputCast& problem,
                                     const InputCastRecipe& recipe, const GpuSpec& gpu) {
  const Format& format = format_of(problem.type);
  const double elements = real(problem.rows) * real(problem.columns);
  const Grid grid = grid_for(problem, recipe, gpu);
  Kernel& kernel = add_stream_kernel(kernels, "quantise input", grid.ctas, recipe.threads);

  StreamPass pass{.trips = 1 + real(grid.trips - 1) / recipe.unroll,
                  .read_bytes = elements * kHalfBytes,
                  .read_miss = problem.cold,
                  .serial_cycles = recipe.latency};
  // A per-row scale needs a first pass to find the row's maximum. L2 may still hold the row for the
  // second pass.
  const bool row_scales = format.scale_block == 0;
  const double instructions = elements * recipe.instructions / (row_scales ? 2 : 1);
  pass.arithmetic = {.fma = instructions / 2, .alu = instructions / 2};
  if (row_scales) {
    pass.name = "row maxima";
    add_pass(kernel, pass, gpu.l2);
    const Count resident = gpu.sm.count * (gpu.sm.max_threads / recipe.threads);
    const double open_rows = real(std::min(resident, grid.ctas) * grid.rows_per_cta);
    pass.read_miss = miss_ratio(open_rows * real(problem.columns) * kHalfBytes, gpu.l2);
  }
  pass.name = "cast";
  pass.write_bytes =
      elements * format.element_bytes + scale_bytes(format, problem.rows, problem.columns);
  pass.write_miss = problem.cold;
  add_pass(kernel, pass, gpu.l2);
}

}  // namespace warpline
