#include "workloads/transformer/layers/kinds.hpp"

namespace warpline {

const SublayerInfo& info(MixerKind kind) {
  static const std::array<SublayerInfo, kCountOf<MixerKind>> all{SublayerInfo(),
                                                                 attention_sublayer(),
                                                                 latent_attention_sublayer(),
                                                                 compressed_attention_sublayer(),
                                                                 gated_delta_sublayer(),
                                                                 kda_sublayer(),
                                                                 mamba_sublayer(),
                                                                 attention_and_mamba_sublayer(),
                                                                 convolution_sublayer()};
  return all[static_cast<std::size_t>(kind)];
}

const SublayerInfo& info(FeedForwardKind kind) {
  static const std::array<SublayerInfo, kCountOf<FeedForwardKind>> all{
      SublayerInfo(), dense_sublayer(), experts_sublayer()};
  return all[static_cast<std::size_t>(kind)];
}

}  // namespace warpline
