#include "studies/ceilings.hpp"

#include "models/peaks.hpp"
#include "models/tensor_core.hpp"

namespace warpline {
namespace {

/// Returns nothing if no GEMM kernel fits on this changed GPU.
std::optional<Prediction> large_gemm(const Platform& platform, DataType type) {
  constexpr Count kSide = 8192;
  try {
    return predict({.problem = Gemm{kSide, kSide, 2 * kSide, type},
                    .impl = "cublas",
                    .run = {.sustained = true}},
                   platform);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Ceiling> compute_ceilings(const Platform& platform) {
  using enum DataType;
  std::vector<Ceiling> ceilings{{"FP32", 0, 0, {fp32}},
                                {"TF32", 0, 0, {tf32}},
                                {"BF16", 0, 0, {bf16, fp16}},
                                {"FP8", 0, 0, {fp8, fp8_block, mxfp8}},
                                {"FP4", 0, 0, {nvfp4, mxfp4}}};
  std::erase_if(ceilings, [&](const Ceiling& ceiling) {
    return !supports(platform.gpu(), ceiling.types.front());
  });
  for (Ceiling& ceiling : ceilings) {
    ceiling.datasheet = peak_flops(platform.gpu(), ceiling.types.front());
    if (const auto gemm = large_gemm(platform, ceiling.types.front()))
      ceiling.sustained = gemm->lowered.roofline.flop / gemm->estimate.seconds;
  }
  return ceilings;
}

std::vector<Ceiling> memory_ceilings(const Platform& platform) {
  const GpuSpec& gpu = platform.gpu();
  const auto gemm = large_gemm(platform, DataType::bf16);
  const double shared = gpu.smem.bandwidth * real(gpu.sm.count);
  return {{"DRAM", gpu.dram.bandwidth, gpu.dram.bandwidth * gpu.dram.efficiency},
          {"L2", 0, gpu.l2.bandwidth},
          {"shared memory", shared * gpu.clock.max, gemm ? shared * gemm->estimate.clock_hz : 0}};
}

}  // namespace warpline
