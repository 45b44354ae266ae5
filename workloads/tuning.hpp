// Chooses an operation's tiles and splits on changed hardware.
//
// A library's rules suit the GPUs that it was written for, and on others they can pick far worse.
// So the search starts from the mapping that the base GPU gets. It tries that one and its rivals on
// the changed GPU, also with spare SMs and capacity left idle, and keeps the fastest. More of a
// resource is then not slower.
//
// A rival that is already faster on the base GPU is left out. The library passed it over there, so
// taking it would credit the hardware with a better library. Tuning::best takes it too.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

inline bool is_retuned(const Platform& platform) {
  const Tuning tuning = platform.gpu().kernels.tuning;
  return tuning == Tuning::best || (tuning == Tuning::retuned && platform.base() != nullptr);
}

/// The case under the fastest mapping for a run like `run`. Throws InputError.
void retune(const Case& item, const Platform& platform, const RunConditions& run, Prediction& best);

/// Lowers the case as `kernels.tuning` says. Throws InputError.
void lower_tuned(const Case& item, const Platform& platform, const RunConditions& run,
                 Lowered& lowered);

/// The platform with the libraries' unchanged rules.
Platform with_library_tuning(Platform platform);

/// Says how a retuned prediction differs from what the library would do, if it does.
std::vector<std::string> tuning_notes(const Case& item, const Prediction& prediction,
                                      const Platform& platform);

}  // namespace warpline
