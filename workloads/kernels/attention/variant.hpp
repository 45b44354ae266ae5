// The structure of a fused attention kernel. It holds design choices, and no efficiency factors.
#pragma once

#include <cstdint>

#include "base/partial.hpp"

namespace warpline {

enum class SoftmaxSchedule : std::uint8_t {
  serial,     ///< all warps multiply together, and then take the softmax together
  ping_pong,  ///< one warpgroup computes its softmax while another's GEMMs run
};
const Choices& choices_of(SoftmaxSchedule);

enum class Storage : std::uint8_t { registers, smem, tmem };
const Choices& choices_of(Storage);

/// When the output is scaled to a new row maximum.
enum class Rescale : std::uint8_t {
  always,
  conditional,  ///< only if a warp's vote finds it needed, which is rare
  branch_free,  ///< always, by 1 if need be, and with a fence that does not block
};
const Choices& choices_of(Rescale);

enum class TileOrder : std::uint8_t {
  natural,          ///< head by head, from the sequence's start
  longest_in_head,  ///< head by head
  longest_in_l2,    ///< over as many heads as L2 holds
  longest_first,    ///< over all heads
};
const Choices& choices_of(TileOrder);

/// How a library picks the number of KV splits.
enum class SplitRule : std::uint8_t {
  none,
  fill_waves,   ///< FlashAttention-2: the fewest that fill the waves nearly as well as any
  even_shares,  ///< FlashAttention-3: enough to give each SM a similar share of the trips
  one_wave,     ///< TensorRT-LLM: as many as one wave holds
  two_per_sm,   ///< FlashInfer: as many as give each SM two CTAs
};
const Choices& choices_of(SplitRule);

/// Where a number defaults to 0, the kernel's plan chooses the value.
struct AttentionVariant {
  Count tile_m = 128;   ///< query rows
  Count tile_n = 128;   ///< keys
  double stages = 0;    ///< pipeline stages; K and V are half a stage each
  Count cta_group = 1;  ///< CTAs that share the streamed tiles

  Count softmax_warps = 0;
  bool producer = false;          ///< a dedicated warpgroup issues the loads
  bool correction_warps = false;  ///< a dedicated warpgroup rescales the output
  Count softmax_registers = 0;
  Count correction_registers = 0;
  Count producer_registers = 0;

  SoftmaxSchedule softmax = SoftmaxSchedule::serial;
  bool overlap_softmax = false;  ///< a warpgroup's GEMMs overlap its own softmax
  Storage accumulators = Storage::registers;
  Storage p_in = Storage::registers;  ///< where P is held for P V
  double early_p = 0;                 ///< share of P multiplied before the rest is ready
  double emulated_exp = 0;            ///< share of exponentials run on the FMA pipe
  Rescale rescale = Rescale::always;
  bool overlap_correction = false;  ///< one warpgroup's output drain overlaps another's last GEMM

  TileOrder order = TileOrder::natural;
  bool persistent = false;
  bool pack_heads = false;     ///< query heads of one KV head share tiles
  bool swap_operands = false;  ///< keys lie along the MMA's rows
  SplitRule split_rule = SplitRule::none;
  Count split_kv = 0;

  bool async_mma = false;  ///< wgmma or tcgen05 instead of mma.sync
  bool tma = false;
  Count head_step = 16;  ///< head sizes are padded to a multiple of this

  static const Schema<AttentionVariant>& schema();
};

/// The settings that a user, or one of a recipe's rules, gives.
using VariantSettings = Partial<AttentionVariant>;

}  // namespace warpline
