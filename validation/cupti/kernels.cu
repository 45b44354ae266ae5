// Operands, the dropout mask and the casts.
#include <algorithm>

#include "validation/cupti/kernels.hpp"

namespace warpline::device {
namespace {

constexpr unsigned kFillThreads = 256;

unsigned fill_ctas(std::uint64_t count) {
  return static_cast<unsigned>(std::min<std::uint64_t>(count / kFillThreads + 1, 65536));
}

template <class WordAt>
__global__ void fill(std::uint32_t* words, std::uint64_t count, WordAt word_at) {
  const std::uint64_t threads = std::uint64_t{gridDim.x} * blockDim.x;
  for (std::uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads)
    words[i] = word_at(i);
}

struct RandomWord {
  Element type;
  std::uint32_t seed;
  __device__ std::uint32_t operator()(std::uint64_t index) const {
    return random_word(type, index, seed);
  }
};

struct SameWord {
  std::uint32_t word;
  __device__ std::uint32_t operator()(std::uint64_t /*index*/) const { return word; }
};

unsigned tiles_of(const Cast& cast) {
  return static_cast<unsigned>(cast.rows / kTileSide * (cast.columns / kTileSide));
}

}  // namespace

/// Launch bounds of two CTAs of 1024 threads cap a thread at 32 registers, as the recipe states.
/// The registers decide how many CTAs fit beside a GEMM. The 10-round kernel stays within 32
/// without the bounds, which would lengthen its loop.
template <int Rounds, unsigned Bits>
__global__ void __launch_bounds__(Rounds < 10 ? 1024 : 0, Rounds < 10 ? 2 : 0)
    philox_mask(std::uint32_t* words, std::uint32_t count, MaskDraw draw) {
#pragma unroll 1
  for (std::uint32_t word = blockIdx.x * blockDim.x + threadIdx.x; word < count;
       word += gridDim.x * blockDim.x)
    words[word] = mask_word(word, draw, Rounds, Bits);
}

__global__ void __launch_bounds__(kTileThreads)
    largest_magnitude(const __grid_constant__ Cast cast) {
  __shared__ CastTile tile;
  tile.load(cast, blockIdx.x, threadIdx.x);
  __syncthreads();
#pragma unroll
  for (unsigned copy = 0; copy < 2; ++copy) {
    std::uint32_t* largest = cast.copies[copy].largest;
    if (cast.copies[copy].data == nullptr || (copy == 1 && largest == cast.copies[0].largest))
      continue;
    // Non-negative floats have the same order as their bit patterns.
    const unsigned bits =
        __reduce_max_sync(UINT32_MAX, __float_as_uint(tile.survey(cast, copy, threadIdx.x)));
    if (threadIdx.x % warpSize == 0) atomicMax(largest, bits);
  }
}

template <Element Type>
__global__ void __launch_bounds__(kTileThreads) quantize_tile(const __grid_constant__ Cast cast) {
  __shared__ CastTile tile;
  tile.load(cast, blockIdx.x, threadIdx.x);
#pragma unroll
  for (unsigned copy = 0; copy < 2; ++copy) {
    if (cast.copies[copy].data == nullptr) continue;
    __syncthreads();
    if (cast.square_blocks) {
      tile.survey(cast, copy, threadIdx.x);
      __syncthreads();
    }
    tile.store<Type>(cast, copy, blockIdx.x, threadIdx.x);
  }
}

void fill_random(cudaStream_t stream, Element type, std::uint32_t* words, std::uint64_t count,
                 std::uint32_t seed) {
  fill<<<fill_ctas(count), kFillThreads, 0, stream>>>(words, count, RandomWord{type, seed});
}

void fill_constant(cudaStream_t stream, std::uint32_t* words, std::uint64_t count,
                   std::uint32_t word) {
  fill<<<fill_ctas(count), kFillThreads, 0, stream>>>(words, count, SameWord{word});
}

template <int Rounds>
auto* mask_kernel(unsigned bits) {
  return bits == 8    ? philox_mask<Rounds, 8>
         : bits == 16 ? philox_mask<Rounds, 16>
                      : philox_mask<Rounds, 32>;
}

void make_mask(cudaStream_t stream, unsigned ctas, unsigned threads, std::uint32_t* words,
               std::uint32_t count, const MaskDraw& draw, int rounds, unsigned bits) {
  auto* kernel = rounds == 3   ? mask_kernel<3>(bits)
                 : rounds == 5 ? mask_kernel<5>(bits)
                 : rounds == 7 ? mask_kernel<7>(bits)
                               : mask_kernel<10>(bits);
  // An SM must drain before it changes its split between L1 and shared memory, so this asks for the
  // same carveout as a GEMM.
  cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                       cudaSharedmemCarveoutMaxShared);
  kernel<<<ctas, threads, 0, stream>>>(words, count, draw);
}

void find_largest(cudaStream_t stream, const Cast& cast) {
  largest_magnitude<<<tiles_of(cast), kTileThreads, 0, stream>>>(cast);
}

void cast_tiles(cudaStream_t stream, const Cast& cast) {
  auto* kernel =
      cast.type == Element::e2m1 ? quantize_tile<Element::e2m1> : quantize_tile<Element::e4m3>;
  kernel<<<tiles_of(cast), kTileThreads, 0, stream>>>(cast);
}

}  // namespace warpline::device
