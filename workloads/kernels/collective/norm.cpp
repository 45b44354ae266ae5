#include "workloads/kernels/collective/norm.hpp"

#include <fmt/core.h>

#include "workloads/kernels/stream.hpp"

namespace warpline {

void check_norm(const Collective& problem) {
  if (problem.norm_width == 0) {
    if (problem.norm_dtype == DataType::bf16) return;
    throw InputError(fmt::format("norm_dtype '{}' needs a norm_width", name(problem.norm_dtype)),
                     "norm_dtype");
  }
  if (problem.kind != CollectiveKind::all_reduce) {
    throw InputError(
        fmt::format("norm_width is for an all_reduce, and kind is '{}'", name(problem.kind)),
        "norm_width");
  }
  const Count row = problem.norm_width * static_cast<Count>(kHalfBytes);
  if (problem.bytes % row == 0) return;
  throw InputError(
      fmt::format("bytes '{}' is not a whole number of rows: norm_width {} makes one {} bytes",
                  problem.bytes, problem.norm_width, row),
      "norm_width");
}

void add_norm_kernel(Kernels& kernels, const Collective& problem, bool fused,
                     const ElementwiseRecipe& recipe, const GpuSpec& gpu) {
  using enum ElementwiseKind;
  const double bytes = real(problem.bytes);
  const double elements = bytes / kHalfBytes;
  const Count rows = rounded(elements / real(problem.norm_width));
  const bool casts = format_of(problem.norm_dtype).quantized();
  const double normed =
      real(rows) * stored_row_bytes(problem.norm_dtype, problem.norm_width, 0, false);
  const double read = fused ? bytes : 2 * bytes;  // a fused kernel has the sum in registers
  const double written = bytes + normed;
  const double miss = miss_ratio(read + written, gpu.l2);
  const double operations = recipe.instructions[residual] + recipe.instructions[norm] +
                            (casts ? recipe.instructions[cast] : 0);
  const double conversions = elements * (fused ? 3 : 4);

  // A thread takes one vector, so a wide row is spread over several CTAs.
  const Count parts =
      ceil_div(problem.norm_width, recipe.threads * static_cast<Count>(kVectorBytes / kHalfBytes));
  Kernel& kernel = add_stream_kernel(kernels, "residual and norm", rows * parts, recipe.threads);
  kernel.fused = fused;
  add_pass(kernel,
           {.name = "residual and norm",
            .read_bytes = read,
            .read_miss = miss,
            .write_bytes = written,
            .write_miss = miss,
            .arithmetic = {.fma = elements * operations,
                           .alu = conversions * recipe.convert_instructions},
            .serial_cycles = recipe.reduction},
           gpu.l2);
  // The residual is loaded while the kernel waits for its peers.
  if (fused) kernel.phases[0].steps[0].chain = {{Wait::cycle, recipe.reduction}};
}

}  // namespace warpline
