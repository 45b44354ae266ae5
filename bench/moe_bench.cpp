// Whole `moe` commands a second: a prefill of DeepSeek-V3 under a skewed load, by every policy that
// needs no file.
#include "bench/command.hpp"

namespace warpline {
namespace {

void moe_prefill(benchmark::State& state) {
  time_command(state,
               "moe --hw b200 --model deepseek-v3 --gpus 16 --replication 1.5 --load zipf --phase "
               "prefill --policy eplb,metro,optimal,optimal_free,nearest,random,balanced,fastest "
               "--batch " +
                   std::to_string(state.range(0)),
               "", 1);
}

BENCHMARK(moe_prefill)->Arg(16'384)->Arg(262'144)->Arg(16'777'216);

}  // namespace
}  // namespace warpline
