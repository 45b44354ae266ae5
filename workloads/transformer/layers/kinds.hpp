// The kinds of mixer and of feed-forward part. Each has a file in this folder, which checks its
// sizes and says what it keeps, how it is split over GPUs, and which kernels it runs.
#pragma once

#include "workloads/transformer/model.hpp"

namespace warpline {

class LayerBuilder;

struct SublayerInfo {
  std::string_view label;  ///< for people
  std::string_view stem;   ///< starts the names of its norm, its all-reduce and its residual
  bool attends = false;
  /// Fills in the defaults. Throws InputError if sizes are missing or at odds.
  void (*complete)(LayerSpec&, const Model&) = [](LayerSpec&, const Model&) {};
  /// Its sizes, in a few words.
  std::string (*describe)(const LayerSpec&, const Model&) = nullptr;
  /// From its normalised input to its output, of which each tensor-parallel GPU has a partial sum.
  void (*lower)(LayerBuilder&) = nullptr;
};

const SublayerInfo& info(MixerKind kind);
const SublayerInfo& info(FeedForwardKind kind);

SublayerInfo attention_sublayer();
SublayerInfo latent_attention_sublayer();
SublayerInfo compressed_attention_sublayer();
SublayerInfo gated_delta_sublayer();
SublayerInfo kda_sublayer();
SublayerInfo mamba_sublayer();
SublayerInfo attention_and_mamba_sublayer();
SublayerInfo convolution_sublayer();
SublayerInfo dense_sublayer();
SublayerInfo experts_sublayer();

}  // namespace warpline
