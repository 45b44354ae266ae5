// Whole `train` commands a second, each with its BF16 and FP8 counterparts, and searches of
// layouts.
#include "bench/command.hpp"

namespace warpline {
namespace {

/// Llama 3 405B on 128 GPUs for each replica.
void train_step(benchmark::State& state) {
  time_command(state,
               "train --hw h100 --model llama3-405b --framework megatron_bridge --seq-len 8192 "
               "--tp 8 --pp 16 --vpp 8 --format csv --dp " +
                   std::to_string(state.range(0)) + " --batch " +
                   std::to_string(16 * state.range(0)),
               "", 1);
}

void search_layouts(benchmark::State& state, const char* flags) {
  time_command(
      state,
      std::string("search train --framework megatron_bridge --gpus 1024 --format csv ") + flags, "",
      1);
}

BENCHMARK(train_step)->Arg(2)->Arg(128)->Arg(4096);
BENCHMARK_CAPTURE(search_layouts, dense, "--hw h100 --model llama3-405b --seq-len 8K --batch 2048");
BENCHMARK_CAPTURE(search_layouts, experts,
                  "--hw gb200 --model deepseek-v3 --seq-len 4K --batch 8192");

}  // namespace
}  // namespace warpline
