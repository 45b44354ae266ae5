// libFuzzer's entry to the profile readers. scripts/fuzz builds and runs it.
#include <cstdint>
#include <sstream>

#include "sim/recorded_step.hpp"
#include "validation/import/profile_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::istringstream stream(std::string(reinterpret_cast<const char*>(data), size));
  try {
    warpline::Source source(stream);
    warpline::is_profile(source.head());
    const warpline::Recording recording =
        warpline::read_profile(source, size % 2 == 0 ? "" : "all_reduce", 0, true);
    warpline::table_of(recording, "input");
    if (recording.step) warpline::schedule(*recording.step, {});
  } catch (const warpline::InputError&) {
  }
  return 0;
}
