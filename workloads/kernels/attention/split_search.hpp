// Finds a split of the keys by solving a few, where no library's rule gives one.
#pragma once

#include <vector>

#include "workloads/kernels/attention/lower.hpp"

namespace warpline {

/// Whether the settings leave the number of KV splits to the recipe.
bool leaves_split_open(const VariantSettings& settings);

/// Numbers of KV splits worth trying for this forward variant: those that just fill a few waves,
/// and a ladder that is the same on every GPU.
Counts wave_filling_splits(const AttentionVariant& variant, const AttentionCall& call);

/// `kernels` and `lowered` hold the call under `variant`, unsplit. If SMs idle and splitting the
/// keys is clearly faster, all three become the split call's, and the result is true. Query heads
/// are packed too if that helps, unless `settings` say otherwise.
bool split_to_fill_sms(AttentionVariant& variant, Kernels& kernels, LoweredAttention& lowered,
                       const VariantSettings& settings, const AttentionCall& call);

}  // namespace warpline
