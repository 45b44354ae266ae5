// One all-to-all of a mixture of experts, as the user states it.
#pragma once

#include "base/schema.hpp"
#include "models/data_type.hpp"

namespace warpline {

enum class ExchangePhase : std::uint8_t { dispatch, combine };
const Choices& choices_of(ExchangePhase);

/// One MoE all-to-all.
struct Exchange {
  ExchangePhase phase = ExchangePhase::dispatch;
  Count gpus = 0;
  Count tokens = 0;  ///< per GPU
  Count hidden = 0;
  Count topk = 0;
  Count experts = 0;  ///< over all GPUs
  DataType dtype = DataType::bf16;
  Counts traffic;  ///< optional gpus x gpus matrix of token-expert pairs, row-major
  Count sms = 0;   ///< that the kernel may use; 0 for the recipe's choice
  /// Above 0, the experts form this many groups, and a token picks within `topk_groups` of them.
  Count groups = 0;
  Count topk_groups = 0;
  /// Sending and receiving are two launches, and the SMs are free while the network works.
  bool hook = false;
  /// The exchange starts from 16-bit tokens and ends with rows grouped by expert, or the reverse.
  /// Where the library's kernel does not cast, group or sum, extra kernels are added to do so.
  bool end_to_end = false;

  /// The size of one token, with its scales.
  [[nodiscard]] double message_bytes() const;

  static const Schema<Exchange>& schema();
};

}  // namespace warpline
