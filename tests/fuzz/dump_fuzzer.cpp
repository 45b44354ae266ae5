// libFuzzer's entry to the readers of expert dumps. scripts/fuzz builds and runs it.
#include <cstdint>

#include "base/error.hpp"
#include "workloads/routing/load_dump.hpp"
#include "workloads/routing/load_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  static const warpline::Model model{.name = "toy", .layers = 3, .experts = 8, .topk = 2};
  try {
    if (!warpline::is_dump(bytes)) return 0;
    // With strides of 0, a few bytes are an array that takes the sanitizers minutes to add up.
    warpline::Count elements = 1;
    for (const warpline::Count side : warpline::read_dump(bytes).array.shape) elements *= side;
    if (elements <= 1 << 16) warpline::parse_load_dump(bytes, "input", model);
  } catch (const warpline::InputError&) {
  }
  return 0;
}
