#include "workloads/kernels/attention/variant.hpp"

namespace warpline {

const Choices& choices_of(SoftmaxSchedule /*tag*/) {
  static const Choices choices{{"serial", "ping_pong"}, {{"pingpong", "ping_pong"}}};
  return choices;
}

const Choices& choices_of(Storage /*tag*/) {
  static const Choices choices{{"registers", "smem", "tmem"},
                               {{"shared_memory", "smem"}, {"tensor_memory", "tmem"}}};
  return choices;
}

const Choices& choices_of(Rescale /*tag*/) {
  static const Choices choices{{"always", "conditional", "branch_free"},
                               {{"branchless", "branch_free"}}};
  return choices;
}

const Choices& choices_of(TileOrder /*tag*/) {
  static const Choices choices{{"natural", "longest_in_head", "longest_in_l2", "longest_first"},
                               {{"lpt", "longest_in_l2"}}};
  return choices;
}

const Choices& choices_of(SplitRule /*tag*/) {
  static const Choices choices{{"none", "fill_waves", "even_shares", "one_wave", "two_per_sm"}};
  return choices;
}

const Schema<AttentionVariant>& AttentionVariant::schema() {
  using V = AttentionVariant;
  constexpr Rule kTile = between(1, 4096);
  constexpr Rule kRegisters = automatic(between(8, 1024));
  static const auto schema =
      Schema<V>()
          .add("tile_m", &V::tile_m, "query rows of a tile", kTile)
          .add("tile_n", &V::tile_n, "keys of a tile", kTile)
          .add("stages", &V::stages,
               "pipeline stages, K and V being half each; auto for all that fit",
               automatic(between(0.5, 64)))
          .add("cta_group", &V::cta_group,
               "CTAs that share the streamed tiles, by multicast or by a paired MMA", between(1, 2))
          .add("softmax_warps", &V::softmax_warps,
               "warps that take the softmax; auto for as many as the tile's instructions need",
               automatic(between(1, 64)))
          .add("producer", &V::producer, "a dedicated warpgroup issues the loads")
          .add("correction_warps", &V::correction_warps,
               "a dedicated warpgroup rescales and drains the output")
          .add("softmax_registers", &V::softmax_registers,
               "registers of a softmax thread; auto for what the others leave", kRegisters)
          .add("correction_registers", &V::correction_registers,
               "registers of a correction thread; auto for what it needs", kRegisters)
          .add("producer_registers", &V::producer_registers,
               "registers of a producer thread; auto for what it needs", kRegisters)
          .add("softmax", &V::softmax, "whether warpgroups take turns at the softmax")
          .add("overlap_softmax", &V::overlap_softmax,
               "a warpgroup's GEMMs overlap its own softmax, using a second buffer")
          .add("accumulators", &V::accumulators, "where the scores and the output live")
          .add("p_in", &V::p_in, "where P is when it is multiplied by V")
          .add("early_p", &V::early_p,
               "share of P that is multiplied while the rest is still being made", between(0, 0.9))
          .add("emulated_exp", &V::emulated_exp,
               "share of exponentials run as a polynomial on the FMA pipe", between(0, 1))
          .add("rescale", &V::rescale, "when the output is scaled to a new row maximum")
          .add("overlap_correction", &V::overlap_correction,
               "one warpgroup's output is normalised during the other's last GEMM")
          .add("order", &V::order, "order in which tiles start")
          .add("persistent", &V::persistent, "CTAs stay resident and loop over tiles")
          .add("pack_heads", &V::pack_heads, "query heads that share a KV head share tiles too")
          .add("swap_operands", &V::swap_operands,
               "keys lie along the instruction's rows, so that few queries need little padding")
          .add("split_rule", &V::split_rule, "how split_kv is picked")
          .add("split_kv", &V::split_kv, "KV splits, one CTA each; auto follows split_rule",
               automatic(between(1, 4096)))
          .add("async_mma", &V::async_mma, "use wgmma or tcgen05 instead of mma.sync")
          .add("tma", &V::tma, "TMA loads the tiles instead of threads")
          .add("head_step", &V::head_step, "head sizes are padded to a multiple of this",
               between(1, 1024));
  return schema;
}

}  // namespace warpline
