// Loads a GPU from a built-in name or a TOML hardware file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw/inheritance.hpp"
#include "hw/setting.hpp"
#include "hw/spec.hpp"
#include "hw/totals.hpp"

namespace warpline {

/// A hardware file with everything that it inherits.
struct GpuFile {
  std::string description;
  /// This file's name, then its ancestors' names, up to the first built-in GPU.
  std::vector<std::string> lineage;
  std::string builtin_ancestor;  ///< empty for a file written from scratch
  bool builtin = false;
  GpuSpec spec;
  Provenances provenances;
  /// Its `[recipes...]` entries, oldest first: kernel constants that hold on this GPU.
  std::vector<Entry> recipe_entries;
  /// The real GPU that this file modifies: its nearest ancestor that is built in, or that holds
  /// measured or fitted values. Empty if the file is itself a real GPU, or changes
  /// tensor.instruction.
  std::optional<GpuSpec> base;
};

const Shelf& gpu_shelf();

/// Loads a built-in GPU or a TOML file. Throws InputError.
GpuFile load_gpu(std::string_view reference);

/// Records that one of a shared rate's two keys follows from the other. `total_given` says which.
void record_derived(Provenances& provenances, const SharedRate& rate, bool total_given);

/// A peak rate depends on the SM count and the clock, so this key is set after all others.
inline constexpr std::string_view kSetLast = "tensor.rate";

/// As parse_setting(), but an SM's tensor rate may also be given as the GPU's peak ("2 PFLOP/s").
Value parse_gpu_setting(const FieldInfo& field, std::string_view text, const Value& current,
                        const GpuSpec& gpu);

/// Throws InputError if the values contradict each other.
void check_consistent(const GpuSpec& gpu);

}  // namespace warpline
