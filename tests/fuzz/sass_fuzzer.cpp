// libFuzzer's entry to the reader of SASS. scripts/fuzz runs it.
#include <cstdint>

#include "validation/sass/kernel_file.hpp"
#include "workloads/kernels/user/description.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view listing(reinterpret_cast<const char*>(data), size);
  warpline::is_sass(listing);
  // Whatever is written must read back, so no error is caught.
  for (const warpline::SassFunction& function : warpline::sass_functions(listing))
    const warpline::KernelDescription written(kernel_file_of(outline_of(function)), "written");
  return 0;
}
