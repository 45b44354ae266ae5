#include "workloads/kernels/experts/token_kernels.hpp"

#include <algorithm>
#include <cmath>

namespace warpline {

void TokenKernels::add_row_kernel(std::string_view name, Count rows, double row_bytes,
                                  StreamPass pass) {
  Kernel& kernel = add_stream_kernel(kernels_, name, rows, recipe_.threads);
  pass.name = name;
  pass.trips *= std::ceil(row_bytes / (kVectorBytes * real(recipe_.threads)));
  add_pass(kernel, pass, l2_);
}

void TokenKernels::add_topk() {
  const double scores = tokens_ * real(problem_.experts);
  const Count ctas = ceil_div(problem_.tokens * kWarpThreads, recipe_.threads);
  const double comparisons = real(problem_.topk * ceil_div(problem_.experts, kWarpThreads));
  add_pass(add_stream_kernel(kernels_, "top-k", ctas, recipe_.threads),
           {.name = "top-k",
            .read_bytes = scores * kHalfBytes,
            .read_miss = cold_,
            .write_bytes = 2 * tokens_ * real(problem_.topk) * kIndexBytes,
            .arithmetic = {.alu = scores * real(problem_.topk), .sfu = scores},
            .serial_cycles = recipe_.kernel_latency + comparisons * recipe_.pick_latency},
           l2_);
}

void TokenKernels::add_input_cast(double width, double element_bytes, double instructions) {
  const double elements = tokens_ * width;
  add_row_kernel("quantise input", problem_.tokens, width * kHalfBytes,
                 {.read_bytes = elements * kHalfBytes,
                  .read_miss = cold_,
                  .write_bytes = elements * element_bytes,
                  .write_miss = spilled(elements * kHalfBytes),
                  .arithmetic = casting(elements * instructions)});
}

void TokenKernels::add_sum(std::string_view name, double width, double rows) {
  const double read = rows * width * kHalfBytes;
  const double written = tokens_ * width * kHalfBytes;
  const double visits = tokens_ * real(problem_.topk) * width * kHalfBytes / kVectorBytes;
  const double addressing = contains(recipe_.direct_sum_topk, problem_.topk)
                                ? 0
                                : tokens_ * width * recipe_.output_instructions;
  add_row_kernel(name, problem_.tokens, width * kHalfBytes,
                 {.trips = std::max(1.0, rows / tokens_ / recipe_.sum_unroll),
                  .read_bytes = read,
                  .read_miss = spilled(read),
                  .write_bytes = written,
                  .write_miss = spilled(read + written),
                  .arithmetic = {.fma = rows * width,
                                 .other = visits * recipe_.sum_instructions + addressing}});
}

}  // namespace warpline
