// The harness's own kernels. Each function only launches; the caller checks for an error.
#pragma once

#include <cuda_runtime_api.h>

#include "validation/cupti/cast_tile.hpp"
#include "validation/cupti/roomy_tile.hpp"

namespace warpline::device {

void fill_random(cudaStream_t stream, Element type, std::uint32_t* words, std::uint64_t count,
                 std::uint32_t seed);
void fill_constant(cudaStream_t stream, std::uint32_t* words, std::uint64_t count,
                   std::uint32_t word);

/// For 3, 5, 7 or 10 rounds, and 8, 16 or 32 bits. `count` is 2^31 at most.
void make_mask(cudaStream_t stream, unsigned ctas, unsigned threads, std::uint32_t* words,
               std::uint32_t count, const MaskDraw& draw, int rounds, unsigned bits);

/// For BF16, or for E4M3 on a GPU with wgmma.
void multiply_with_room(cudaStream_t stream, Element type, const roomy::Product& product,
                        bool has_wgmma);

/// Raises each copy's `largest` to its largest magnitude.
void find_largest(cudaStream_t stream, const Cast& cast);
void cast_tiles(cudaStream_t stream, const Cast& cast);

/// Both read `words`, bypassing L1. The name of flush()'s kernel contains kFlushName.
void flush(cudaStream_t stream, unsigned ctas, std::uint32_t* words, std::uint64_t count);
void read_all(cudaStream_t stream, unsigned ctas, std::uint32_t* words, std::uint64_t count,
              unsigned passes);
inline constexpr const char* kFlushName = "warpline_flush";

void spin(cudaStream_t stream, std::int64_t cycles);
/// Spins for 5 to 7 ms at the boost clock, in a kernel whose name holds kHoldName.
void hold(cudaStream_t stream);
inline constexpr const char* kHoldName = "warpline_hold";
void do_nothing(cudaStream_t stream);

/// Pointer chasing: one thread makes `steps` dependent loads, `stride` words apart. `words` must
/// hold zeros.
void chase(cudaStream_t stream, std::uint32_t* words, unsigned steps, unsigned stride);

enum class Pipe : std::uint8_t { fma, alu, imul, exp };
inline constexpr unsigned kPipeInstructions = 1U << 25U;
/// Runs kPipeInstructions thread instructions on one SM, and writes the cycles taken.
void fill_pipe(cudaStream_t stream, Pipe pipe, std::uint32_t* cycles);

}  // namespace warpline::device
