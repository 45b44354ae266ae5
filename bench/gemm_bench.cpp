// GEMMs a second on one core. Shapes run from launch-bound to power-limited.
#include <string>

#include "bench/command.hpp"
#include "bench/sweep.hpp"

namespace warpline {
namespace {

/// 28 x 15 x 15 shapes.
SweepRequest request_for(const std::string& gpu, const std::string& dtype, bool fixed_tile) {
  SweepRequest request{.gpus = {gpu},
                       .parameters = {{"dtype", dtype},
                                      {"quantize_input", "true"},
                                      {"m", "1:16384:x1.42"},
                                      {"n", "256:32768:x1.41"},
                                      {"k", "256:32768:x1.41"}}};
  if (!fixed_tile) return request;
  request.parameters.insert(request.parameters.begin(), {{"tile_m", "128"},
                                                         {"tile_n", "256"},
                                                         {"tile_k", "64"},
                                                         {"cluster_m", "2"},
                                                         {"cluster_n", "1"},
                                                         {"split_k", "1"}});
  return request;
}

void sweep_to_csv(benchmark::State& state, const char* gpu, const char* dtype, bool fixed_tile) {
  time_sweep(state, "gemm", request_for(gpu, dtype, fixed_tile));
}

/// The library's predict(): lowering, solving and the power limit.
void predict_fixed_tile(benchmark::State& state, const char* gpu) {
  const Platform platform(gpu);
  Case item{Gemm{.mapping = {128, 256, 64, 2, 1, 0, 1}}};
  Gemm& gemm = std::get<Gemm>(item.problem);
  const auto next = [](Count side) { return side * 141 / 100 + 1; };
  Count predictions = 0;
  while (state.KeepRunning()) {
    for (gemm.m = 1; gemm.m <= 16384; gemm.m = next(gemm.m)) {
      for (gemm.n = 256; gemm.n <= 32768; gemm.n = next(gemm.n)) {
        for (gemm.k = 256; gemm.k <= 32768; gemm.k = next(gemm.k), ++predictions) {
          benchmark::DoNotOptimize(predict(item, platform).estimate.seconds);
        }
      }
    }
  }
  state.SetItemsProcessed(predictions);
}

/// One whole `search gemm`. Few tiles leave the most ways to split k.
void search_one_shape(benchmark::State& state, const char* flags) {
  time_command(state, std::string("search gemm --format csv ") + flags, "", 1);
}

BENCHMARK_CAPTURE(sweep_to_csv, a100_bf16, "a100", "bf16", false);
BENCHMARK_CAPTURE(sweep_to_csv, h100_bf16, "h100", "bf16", false);
BENCHMARK_CAPTURE(sweep_to_csv, h100_fp8, "h100", "fp8", false);
BENCHMARK_CAPTURE(sweep_to_csv, h100_fp8_block, "h100", "fp8_block", false);
BENCHMARK_CAPTURE(sweep_to_csv, b200_bf16, "b200", "bf16", false);
BENCHMARK_CAPTURE(sweep_to_csv, b200_fp8_block, "b200", "fp8_block", false);
BENCHMARK_CAPTURE(sweep_to_csv, b200_nvfp4, "b200", "nvfp4", false);
BENCHMARK_CAPTURE(sweep_to_csv, h100_fixed_tile, "h100", "bf16", true);
BENCHMARK_CAPTURE(sweep_to_csv, b200_fixed_tile, "b200", "bf16", true);
BENCHMARK_CAPTURE(predict_fixed_tile, h100, "h100");
BENCHMARK_CAPTURE(predict_fixed_tile, b200, "b200");
BENCHMARK_CAPTURE(search_one_shape, h100_large, "--hw h100 --m 4096 --n 8192 --k 8192");
BENCHMARK_CAPTURE(search_one_shape, b200_few_tiles, "--hw b200 --m 512 --n 1024 --k 16384");

}  // namespace
}  // namespace warpline
