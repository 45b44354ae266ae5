// The GEMM mappings that a search tries, and a quick ranking of them all.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "workloads/case_table.hpp"

namespace warpline {

/// The parameters of `gemm` that a search sets: GemmMapping's fields, and then stream_k.
inline constexpr std::array<std::string_view, 8> kGemmSettings{
    "tile_m", "tile_n", "tile_k", "cluster_m", "cluster_n", "stages", "split_k", "stream_k"};
inline constexpr std::size_t kStreamSetting = kGemmSettings.size() - 1;

/// A mapping's settings in that order, with stream_k as 0 or 1.
using GemmSettings = std::array<Count, kGemmSettings.size()>;
GemmSettings settings_of(const GemmMapping& mapping);
GemmMapping mapping_with(const GemmSettings& settings);

/// The allowed values of each setting. An empty list means the usual values.
using GemmSpace = std::array<Counts, kGemmSettings.size()>;

bool allows(const GemmSpace& space, const GemmSettings& settings);

struct ScreenedMappings {
  /// Each combination of tile, cluster and split of k, with its best tile_k and stages; fastest
  /// first.
  std::vector<GemmMapping> best;
  Count tried = 0;
  Count feasible = 0;
  GemmMapping first_tried;
};

/// Solves every mapping of the space on each shape, as a library's tuner would: at one clock, with
/// no power limit. Throws InputError if the space has too many.
ScreenedMappings screen_mappings(std::span<const BoundCase> shapes, const GemmSpace& space);

}  // namespace warpline
