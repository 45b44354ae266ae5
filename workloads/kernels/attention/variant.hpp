// The structure of a fused attention kernel. Nothing here is an efficiency.
#pragma once

#include <cstdint>

#include "base/partial.hpp"

namespace warpline {

enum class SoftmaxSchedule : std::uint8_t {
  serial,     ///< all warps multiply together, and then take the softmax together
  ping_pong,  ///< one warpgroup takes its softmax while another's products run
};
const Choices& choices_of(SoftmaxSchedule);

enum class Storage : std::uint8_t { registers, smem, tmem };
const Choices& choices_of(Storage);

/// When the output is scaled to a new row maximum.
enum class Rescale : std::uint8_t {
  always,
  conditional,  ///< each warp votes, and it is seldom needed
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

/// How a library picks the number of parts of the keys.
enum class SplitRule : std::uint8_t {
  none,
  fill_waves,   ///< FlashAttention-2: the fewest that fill the waves nearly as well as any
  even_shares,  ///< FlashAttention-3: enough to give each SM a like share of the trips
  one_wave,     ///< TensorRT-LLM: as many as one wave holds
};
const Choices& choices_of(SplitRule);

/// Each field's meaning is in variant.cpp. Where a number may be 0, the kernel's plan fills it in.
struct AttentionVariant {
  Count tile_m = 128;
  Count tile_n = 128;
  double stages = 0;
  Count cta_group = 1;

  Count softmax_warps = 0;
  bool producer = false;
  bool correction_warps = false;
  Count softmax_registers = 0;
  Count correction_registers = 0;
  Count producer_registers = 0;

  SoftmaxSchedule softmax = SoftmaxSchedule::serial;
  bool overlap_softmax = false;
  Storage accumulators = Storage::registers;
  Storage p_in = Storage::registers;
  double early_p = 0;
  double emulated_exp = 0;
  Rescale rescale = Rescale::always;
  bool overlap_correction = false;

  TileOrder order = TileOrder::natural;
  bool persistent = false;
  bool pack_heads = false;
  bool swap_operands = false;
  SplitRule split_rule = SplitRule::none;
  Count split_kv = 0;

  bool async_mma = false;
  bool tma = false;
  Count head_step = 16;

  static const Schema<AttentionVariant>& schema();
};

/// The settings that a user, or one of a recipe's rules, gives.
using VariantSettings = Partial<AttentionVariant>;

}  // namespace warpline
