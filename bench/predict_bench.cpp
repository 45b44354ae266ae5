// Rows of `predict` a second on one core, from CSV text to CSV text. The shapes are those of
// gemm_bench.cpp, and no two rows have the same hardware.
#include <fmt/core.h>

#include "bench/command.hpp"

namespace warpline {
namespace {

using CellsOfRow = std::string (*)(Count row);

void predict_rows(benchmark::State& state, const char* columns, CellsOfRow cells) {
  const auto next = [](Count side) { return side * 141 / 100 + 1; };
  std::string text = fmt::format("op,hw,m,n,k{}\n", columns);
  Count rows = 0;
  for (Count m = 1; m <= 16384; m = next(m)) {
    for (Count n = 256; n <= 32768; n = next(n)) {
      for (Count k = 256; k <= 32768; k = next(k))
        text += fmt::format("gemm,h100,{},{},{}{}\n", m, n, k, cells(rows++));
    }
  }
  time_command(state, "predict -", text, rows);
}

std::string no_cells(Count /*row*/) { return ""; }
std::string bandwidth(Count row) { return fmt::format(",{}GB/s", 2000 + row); }
std::string bandwidth_and_sms(Count row) {
  return fmt::format("{},{}", bandwidth(row), 100 + row % 100);
}

BENCHMARK_CAPTURE(predict_rows, stock, "", no_cells);
BENCHMARK_CAPTURE(predict_rows, own_bandwidth, ",dram.bandwidth", bandwidth);
BENCHMARK_CAPTURE(predict_rows, own_bandwidth_and_sms, ",dram.bandwidth,sm.count",
                  bandwidth_and_sms);

}  // namespace
}  // namespace warpline
