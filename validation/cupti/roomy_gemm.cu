// A GEMM that leaves registers, threads and shared memory on each SM for another kernel's CTAs.
// All of its threads copy with cp.async and multiply: with wgmma on Hopper, and else with mma.sync.
#include "validation/cupti/kernels.hpp"

namespace warpline::device {
namespace {

using namespace roomy;

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define WARPLINE_WGMMA 1
#else
#define WARPLINE_WGMMA 0
#endif
constexpr bool kHasWgmma = WARPLINE_WGMMA;

using Sums = float[kSums];

/// Each thread copies the same chunk of every 32nd line.
__device__ __forceinline__ void copy_stage(unsigned stage, const char* input, const char* weights,
                                           std::uint64_t row_bytes) {
  constexpr unsigned kLinesAtOnce = kThreads / kLineChunks;
  const unsigned first = stage + stage_offset(threadIdx.x / kLineChunks, threadIdx.x % kLineChunks);
  const char* from = input;
#pragma unroll
  for (unsigned line = 0; line < kStageLines;
       line += kLinesAtOnce, from += kLinesAtOnce * row_bytes) {
    if (line == kTileRows) from = weights;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(first + line * kLineBytes),
                 "l"(__cvta_generic_to_global(from))
                 : "memory");
  }
}

#if WARPLINE_WGMMA

/// A matrix descriptor (PTX ISA): its address, the bytes between groups of eight lines, and the
/// 128-byte swizzle. Addresses are in units of 16 bytes.
__device__ __forceinline__ std::uint64_t descriptor(unsigned address) {
  return (address & 0x3FFFFU) >> 4U | std::uint64_t{1} << 16U |
         std::uint64_t{kSwizzleBytes >> 4U} << 32U | std::uint64_t{1} << 62U;
}

// clang-format off
#define WARPLINE_SUM_NAMES \
  "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, " \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127}"
#define WARPLINE_SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define WARPLINE_SUMS_16(i) WARPLINE_SUMS_4(i), WARPLINE_SUMS_4((i) + 4), WARPLINE_SUMS_4((i) + 8), WARPLINE_SUMS_4((i) + 12)
#define WARPLINE_SUMS_64(i) WARPLINE_SUMS_16(i), WARPLINE_SUMS_16((i) + 16), WARPLINE_SUMS_16((i) + 32), WARPLINE_SUMS_16((i) + 48)
// clang-format on

/// Each warpgroup takes 64 rows. It returns once the stage before this one has been read.
template <Element Type>
__device__ __forceinline__ void multiply_stage(Sums& sums, unsigned stage) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (unsigned step = 0; step < kStageSteps; ++step) {
    const unsigned start = stage + 2 * step * kChunkBytes;
    const std::uint64_t input = descriptor(start + threadIdx.x / 128 * 64 * kLineBytes);
    const std::uint64_t weights = descriptor(start + kTileRows * kLineBytes);
    if constexpr (Type == Element::bf16) {
      asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 " WARPLINE_SUM_NAMES
                   ", %128, %129, 1, 1, 1, 0, 0;"
                   : WARPLINE_SUMS_64(0), WARPLINE_SUMS_64(64)
                   : "l"(input), "l"(weights));
    } else {
      asm volatile("wgmma.mma_async.sync.aligned.m64n256k32.f32.e4m3.e4m3 " WARPLINE_SUM_NAMES
                   ", %128, %129, 1, 1, 1;"
                   : WARPLINE_SUMS_64(0), WARPLINE_SUMS_64(64)
                   : "l"(input), "l"(weights));
    }
  }
  asm volatile("wgmma.commit_group.sync.aligned;\n wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

__device__ __forceinline__ void finish_sums(Sums& sums) {
  asm volatile("wgmma.wait_group.sync.aligned 0;"
               : WARPLINE_SUMS_64(0), WARPLINE_SUMS_64(64)::"memory");
}

/// wgmma reads through the async proxy and cp.async does not write through it, hence the fence.
__device__ __forceinline__ void publish_copies() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

#else

__device__ __forceinline__ Words load_fragment(unsigned address) {
  Words words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address)
               : "memory");
  return words;
}

template <Element Type>
__device__ __forceinline__ void multiply_stage(Sums& sums, unsigned stage) {
  if constexpr (Type != Element::bf16) __trap();  // the harness skips FP8 here
#pragma unroll
  for (unsigned step = 0; step < kStageSteps; ++step) {
    Words weights[4];
#pragma unroll
    for (unsigned block = 0; block < 4; ++block)
      weights[block] = load_fragment(stage + weight_fragment(threadIdx.x, block, step));
#pragma unroll
    for (unsigned row = 0; row < 4; ++row) {
      const Words input = load_fragment(stage + input_fragment(threadIdx.x, row, step));
#pragma unroll
      for (unsigned column = 0; column < 8; ++column) {
        float* sum = &sums[(row * 8 + column) * 4];
        const Words& pair = weights[column / 2];
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, "
            "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
            : "r"(input[0]), "r"(input[1]), "r"(input[2]), "r"(input[3]), "r"(pair[column % 2 * 2]),
              "r"(pair[column % 2 * 2 + 1]));
      }
    }
  }
}

__device__ __forceinline__ void finish_sums(Sums& /*sums*/) {}
__device__ __forceinline__ void publish_copies() {}

#endif

}  // namespace

/// The cap on registers is what leaves the room. The recipe `roomy` states how many are used.
template <Element Type>
__global__ void __maxnreg__(kHasWgmma ? 176 : 208) roomy_gemm(const Product product) {
  extern __shared__ char memory[];
  constexpr unsigned kStages = stages(kHasWgmma);
  const auto start = static_cast<unsigned>(__cvta_generic_to_shared(memory));
  const unsigned first_stage = (start + kSwizzleBytes - 1) / kSwizzleBytes * kSwizzleBytes;

  const Place tile = tile_of(blockIdx.x, product.tile_rows, product.tile_columns);
  const std::uint64_t row_bytes = std::uint64_t{product.trips} * kLineBytes;
  const auto own_chunk = [&](const std::uint32_t* matrix, unsigned first_row) {
    return reinterpret_cast<const char*>(matrix) +
           (first_row + threadIdx.x / kLineChunks) * row_bytes +
           threadIdx.x % kLineChunks * kChunkBytes;
  };
  const char* input = own_chunk(product.input, tile.row * kTileRows);
  const char* weights = own_chunk(product.weights, tile.column * kTileColumns);
  // Every trip commits a group, even an empty one, so that the waits count the same throughout.
  const auto start_copy = [&](unsigned trip) {
    if (trip < product.trips) {
      const std::uint64_t along = std::uint64_t{trip} * kLineBytes;
      copy_stage(first_stage + trip % kStages * kStageBytes, input + along, weights + along,
                 row_bytes);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };

  Sums sums{};
  for (unsigned trip = 0; trip < kLoadsAhead; ++trip) start_copy(trip);
#pragma unroll 1
  for (unsigned trip = 0; trip < product.trips; ++trip) {
    asm volatile("cp.async.wait_group %0;" ::"n"(kLoadsAhead - 1) : "memory");
    publish_copies();
    __syncthreads();  // this trip's stage has arrived, and the one to be filled next is free
    start_copy(trip + kLoadsAhead);
    multiply_stage<Type>(sums, first_stage + trip % kStages * kStageBytes);
  }
  finish_sums(sums);

  const std::uint64_t row_words = std::uint64_t{product.tile_columns} * kTileColumns / 2;
  const Place own = place_of_sum(threadIdx.x, 0, kHasWgmma);
  auto* result = reinterpret_cast<__nv_bfloat162*>(product.result) +
                 (tile.row * kTileRows + own.row) * row_words +
                 (tile.column * kTileColumns + own.column) / 2;
#pragma unroll
  for (unsigned sum = 0; sum < kSums; sum += 2) {
    const Place offset = place_of_sum(0, sum, kHasWgmma);  // the same for every thread
    result[offset.row * row_words + offset.column / 2] =
        __floats2bfloat162_rn(sums[sum], sums[sum + 1]);
  }
}

void multiply_with_room(cudaStream_t stream, Element type, const Product& product, bool has_wgmma) {
  auto* kernel = type == Element::bf16 ? roomy_gemm<Element::bf16> : roomy_gemm<Element::e4m3>;
  const unsigned bytes = smem_bytes(has_wgmma);
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       static_cast<int>(bytes));
  cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                       cudaSharedmemCarveoutMaxShared);
  kernel<<<product.tile_rows * product.tile_columns, kThreads, bytes, stream>>>(product);
}

}  // namespace warpline::device
