// What a model holds, counted from its plan for one GPU. So each kind of layer states its weights,
// its cache and its state once, where it is lowered.
#pragma once

#include "workloads/transformer/model.hpp"

namespace warpline {

/// Caches and convolutions' inputs count 2 bytes an element, and recurrent states 4.
struct Census {
  double parameters = 0;               ///< of the GEMMs and embeddings, without norms and biases
  double active_parameters = 0;        ///< that one token uses
  double weight_bytes = 0;             ///< as the checkpoint stores them, with their scales
  double kv_bytes_per_token = 0;       ///< while no window is full
  double growing_bytes_per_token = 0;  ///< once every window is full
  double fixed_state_bytes = 0;        ///< of one long sequence: its full windows and its states
};

/// A quantisation that is not modelled counts as 16-bit.
Census census_of(const Model& model);

}  // namespace warpline
