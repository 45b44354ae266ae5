// Small kernels whose loops hold known instructions. sass_command_test.py compiles them, and never
// runs them.
#include <cstdint>

#define KERNEL extern "C" __global__ void

KERNEL nested(const float4* in, float2* out, int outer, int inner) {
#pragma unroll 1
  for (int i = 0; i < outer; ++i) {
    float sum = 0;
    int j = 0;
#pragma unroll 1
    do {
      const float4 v = in[(i * inner + j) * blockDim.x + threadIdx.x];
      sum += v.x * v.y + v.z * v.w;
    } while (++j < inner);
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(sum));
    out[i * blockDim.x + threadIdx.x] = make_float2(sum, power);
  }
}

KERNEL warp_mma(const uint4* in, float* out, int trips) {
  __shared__ uint4 tile[1024];
  const auto at = static_cast<uint32_t>(__cvta_generic_to_shared(tile + threadIdx.x));
  float c[4] = {};
  int d[4] = {};
#pragma unroll 1
  for (int i = 0; i < trips; ++i) {
    uint32_t a[4];
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(at),
                 "l"(in + i * 256 + threadIdx.x));
    asm volatile("cp.async.wait_all;");
    __syncthreads();
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
                 : "r"(at));
#pragma unroll
    for (int j = 0; j < 6; ++j) {
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
          "{%4,%5}, {%0,%1,%2,%3};"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));
    }
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%4,%5}, "
        "{%0,%1,%2,%3};"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));
  }
  out[threadIdx.x] = c[0] + c[1] + c[2] + c[3] + static_cast<float>(d[0] + d[1] + d[2] + d[3]);
}

// Its division calls a slow path, which is no part of the loop.
KERNEL divide(float* data, int trips) {
#pragma unroll 1
  for (int i = 0; i < trips; ++i) data[i] = data[i] / data[i + trips];
}

#if __CUDA_ARCH__ >= 900
__device__ inline void wait_for(uint32_t barrier, int phase) {
  asm volatile(
      "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again; "
      "}" ::"r"(barrier),
      "r"(phase & 1));
}

// One warp copies tiles with TMA, while others multiply them.
KERNEL specialised(const void* map, float* out, uint64_t operand, int trips) {
  __shared__ alignas(128) char tile[16384];
  __shared__ uint64_t barriers[2];
  const auto at = static_cast<uint32_t>(__cvta_generic_to_shared(tile));
  const auto full = static_cast<uint32_t>(__cvta_generic_to_shared(barriers));
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp == 4) {
#pragma unroll 1
    for (int i = 0; i < trips; ++i) {
      wait_for(full + 8, i);
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        asm volatile(
            "{ .reg .pred p; elect.sync _|p, 0xffffffff; @p "
            "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], "
            "[%1, {%2, %3}], [%4]; }" ::"r"(at + 8192 * j),
            "l"(map), "r"(i), "r"(j), "r"(full));
      }
    }
    return;
  }
  float c[8] = {};
#pragma unroll 1
  for (int i = 0; i < trips; ++i) {
    wait_for(full, i);
#if __CUDA_ARCH__ == 900
    asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n16k16.f32.bf16.bf16 {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %8, "
          "1, 1, 1, 0, 0;"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]), "+f"(c[4]), "+f"(c[5]), "+f"(c[6]),
            "+f"(c[7])
          : "l"(operand + 2 * j));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
#else
    // M = 128 and N = 192, with BF16 operands and FP32 sums (PTX ISA, instruction descriptor).
    constexpr uint32_t kDescriptor = 8U << 24 | 24U << 17 | 1U << 10 | 1U << 7 | 1U << 4;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      asm volatile(
          "{ .reg .pred p; elect.sync _|p, 0xffffffff; @p tcgen05.mma.cta_group::1.kind::f16 [%0], "
          "%1, %1, %2, 1; }" ::"r"(0),
          "l"(operand + 2 * j), "r"(kDescriptor));
    }
#endif
  }
#if __CUDA_ARCH__ == 1000
  asm volatile(
      "tcgen05.ld.sync.aligned.32x32b.x8.b32 {%0,%1,%2,%3,%4,%5,%6,%7}, [%8]; "
      "tcgen05.wait::ld.sync.aligned;"
      : "=f"(c[0]), "=f"(c[1]), "=f"(c[2]), "=f"(c[3]), "=f"(c[4]), "=f"(c[5]), "=f"(c[6]),
        "=f"(c[7])
      : "r"(0));
#endif
  out[threadIdx.x] = c[0] + c[1] + c[2] + c[3] + c[4] + c[5] + c[6] + c[7];
}
#endif
