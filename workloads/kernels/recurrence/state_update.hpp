// Decode for any layer that keeps a matrix of state: one kernel reads each state, updates it for a
// few tokens in turn, and writes it back.
#pragma once

#include "base/schema.hpp"
#include "models/data_type.hpp"
#include "models/sm.hpp"
#include "sim/kernel.hpp"

namespace warpline {

/// In speculative decoding, engines verify up to this many draft tokens with their decode kernels.
inline constexpr Count kMostUpdateTokens = 8;

struct StateUpdateRecipe {
  Count thread_elements = 128;  ///< of the state, which a thread holds in registers
  double start = 0;             ///< SM cycles that the first wave adds
  double dram_cost = 1;         ///< of a byte that is read and written back, relative to a stream

  static Schema<StateUpdateRecipe> schema();
};

struct StateUpdate {
  Count states = 0;          ///< heads times sequences
  Count elements = 0;        ///< of one FP32 state
  Count tokens = 1;          ///< of each sequence
  double token_bytes = 0;    ///< all inputs and outputs besides the states
  Instructions per_element;  ///< for each token

  [[nodiscard]] double state_bytes() const { return real(states) * real(elements) * kFloatBytes; }
  /// The state is stored after every token, so that a rejected draft can be undone.
  [[nodiscard]] double memory_bytes() const { return state_bytes() * real(tokens) + token_bytes; }
  [[nodiscard]] double moved_bytes() const { return memory_bytes() + state_bytes(); }
};

/// `cold` is the share of its bytes that come from or go to DRAM.
void add_state_update(Kernels& kernels, const StateUpdate& update, double cold,
                      const StateUpdateRecipe& recipe, const GpuSpec& gpu);

}  // namespace warpline
