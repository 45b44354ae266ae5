// Chooses the number of KV splits by solving a few candidates, where the library has no rule.
#pragma once

#include <vector>

#include "workloads/kernels/attention/lower.hpp"

namespace warpline {

/// Whether the settings leave the number of KV splits to the recipe.
bool leaves_split_open(const VariantSettings& settings);

/// Numbers of KV splits worth trying for this forward variant: those that just fill a few waves,
/// and a rising series whose steps are the same on every GPU.
Counts wave_filling_splits(const AttentionVariant& variant, const AttentionCall& call);

/// On entry, `kernels` and `lowered` hold the unsplit call under `variant`. If SMs are idle and a
/// KV split is clearly faster, this replaces all three with the split version and returns true. It
/// also packs query heads if that helps, unless `settings` fix pack_heads.
bool split_to_fill_sms(AttentionVariant& variant, Kernels& kernels, LoweredAttention& lowered,
                       const VariantSettings& settings, const AttentionCall& call);

}  // namespace warpline
