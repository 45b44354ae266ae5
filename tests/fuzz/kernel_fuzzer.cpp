// libFuzzer's entry to the reader of kernels' files, and to their lowering. scripts/fuzz runs it.
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "workloads/catalogue.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpline;
  try {
    UserKernel kernel;
    UserKernel::schema().assign(kernel, "toml", {reinterpret_cast<const char*>(data), size});
    const Estimate estimate =
        predict({kernel}, *shared_platform(size % 2 == 0 ? "h100" : "b200")).estimate;
    if (!std::isfinite(estimate.seconds) || estimate.seconds < 0) std::abort();
  } catch (const InputError&) {
  }
  return 0;
}
