// Microbenchmark kernels, each of which stresses one resource.
#include "validation/cupti/kernels.hpp"

namespace warpline::device {
namespace {

constexpr unsigned kReadThreads = 512;
constexpr unsigned kPipeThreads = 1024;
constexpr unsigned kChains = 8;  // independent instructions of a thread
constexpr unsigned kUnrolled = 32;
constexpr std::int64_t kHoldCycles = 10'000'000;

/// The store never happens on real data, and keeps the loads from being dropped.
__device__ void read_words(std::uint32_t* words, std::uint64_t count, unsigned passes) {
  const auto* vectors = reinterpret_cast<const uint4*>(words);
  const std::uint64_t threads = std::uint64_t{gridDim.x} * blockDim.x;
  std::uint32_t sum = 0;
  for (unsigned pass = 0; pass < passes; ++pass) {
#pragma unroll 4
    for (std::uint64_t i = (blockIdx.x + pass) % gridDim.x * blockDim.x + threadIdx.x;
         i < count / 4; i += threads) {
      const uint4 loaded = __ldcg(vectors + i);
      sum += loaded.x ^ loaded.y ^ loaded.z ^ loaded.w;
    }
  }
  if (sum == 0x5EEDF00DU) words[0] = sum;
}

__device__ void wait_for(std::int64_t cycles) {
  for (const std::int64_t start = clock64(); clock64() - start < cycles;) {
  }
}

/// An FMA takes constants, since the register banks cannot feed three registers at its full rate.
template <Pipe Kind>
__device__ void step(std::uint32_t& value, std::uint32_t left, std::uint32_t right) {
  if constexpr (Kind == Pipe::fma)
    asm volatile("fma.rn.f32 %0, %0, 0f3F400000, 0f3E000000;" : "+r"(value));
  if constexpr (Kind == Pipe::alu)
    asm volatile("lop3.b32 %0, %0, %1, %2, 0xE8;" : "+r"(value) : "r"(left), "r"(right));
  if constexpr (Kind == Pipe::imul)
    asm volatile("mad.lo.u32 %0, %0, %1, %2;" : "+r"(value) : "r"(left), "r"(right));
  if constexpr (Kind == Pipe::exp) asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+r"(value));
}

}  // namespace

__global__ void warpline_flush(std::uint32_t* words, std::uint64_t count) {
  read_words(words, count, 1);
}

__global__ void read_passes(std::uint32_t* words, std::uint64_t count, unsigned passes) {
  read_words(words, count, passes);
}

__global__ void warpline_spin(std::int64_t cycles) { wait_for(cycles); }

__global__ void warpline_hold() { wait_for(kHoldCycles); }

__global__ void nothing() {}

__global__ void chase_words(std::uint32_t* words, unsigned steps, unsigned stride) {
  std::uint32_t at = 0;
  for (unsigned i = 0; i < steps; ++i) at += stride + __ldcg(words + at);
  if (at == 1) words[0] = at;
}

/// Each integer instruction reads two neighbouring chains, so that the assembler cannot merge them.
template <Pipe Kind>
__global__ void __launch_bounds__(kPipeThreads) pipe_load(std::uint32_t* cycles) {
  std::array<std::uint32_t, kChains> values;
#pragma unroll
  for (unsigned chain = 0; chain < kChains; ++chain)
    values[chain] = 0x3F000000U + threadIdx.x * (chain + 3);
  __syncthreads();
  const std::int64_t start = clock64();
#pragma unroll 1
  for (unsigned trip = 0; trip < kPipeInstructions / (kPipeThreads * kChains * kUnrolled); ++trip) {
#pragma unroll
    for (unsigned i = 0; i < kChains * kUnrolled; ++i)
      step<Kind>(values[i % kChains], values[(i + 1) % kChains], values[(i + 2) % kChains]);
  }
  std::uint32_t all = 0;
#pragma unroll
  for (const std::uint32_t value : values) all ^= value;
  if (all == 0x5EEDF00DU) cycles[1] = all;
  __syncthreads();
  if (threadIdx.x == 0) cycles[0] = static_cast<std::uint32_t>(clock64() - start);
}

void flush(cudaStream_t stream, unsigned ctas, std::uint32_t* words, std::uint64_t count) {
  warpline_flush<<<ctas, kReadThreads, 0, stream>>>(words, count);
}

void read_all(cudaStream_t stream, unsigned ctas, std::uint32_t* words, std::uint64_t count,
              unsigned passes) {
  read_passes<<<ctas, kReadThreads, 0, stream>>>(words, count, passes);
}

void spin(cudaStream_t stream, std::int64_t cycles) { warpline_spin<<<1, 1, 0, stream>>>(cycles); }

void hold(cudaStream_t stream) { warpline_hold<<<1, 1, 0, stream>>>(); }

void do_nothing(cudaStream_t stream) { nothing<<<1, 1, 0, stream>>>(); }

void chase(cudaStream_t stream, std::uint32_t* words, unsigned steps, unsigned stride) {
  chase_words<<<1, 1, 0, stream>>>(words, steps, stride);
}

void fill_pipe(cudaStream_t stream, Pipe pipe, std::uint32_t* cycles) {
  const std::array kernels{pipe_load<Pipe::fma>, pipe_load<Pipe::alu>, pipe_load<Pipe::imul>,
                           pipe_load<Pipe::exp>};
  kernels[static_cast<std::size_t>(pipe)]<<<1, kPipeThreads, 0, stream>>>(cycles);
}

}  // namespace warpline::device
