// A hardware file for the card at hand, from what it reports and what small kernels measure.
#pragma once

#include "validation/harness/bench.hpp"

namespace warpline {

struct CardValue {
  std::string key;
  double value = 0;  ///< in the key's base unit
  bool measured = false;
  std::string source;
  bool for_comparison = false;  ///< written as a comment: the model's key means something else
};

/// The built-in GPU of that name, or else the usual one with that compute capability. Throws an
/// InputError that asks for --hw.
std::string nearest_gpu(const Card& card);

/// A value that its key does not accept is left out, with a comment.
std::string card_file(const Card& card, std::string_view parent, std::span<const CardValue> values);

}  // namespace warpline
