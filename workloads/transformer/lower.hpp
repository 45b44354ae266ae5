// Lowers a model, a layout and a batch to a plan: the forward pass of one GPU, with no transfers.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

struct Parallelism {
  Count tp = 1;               ///< GPUs that share each layer's weights
  Count dp = 1;               ///< replicas of those, each with sequences of its own
  Count ep = 1;               ///< ways in which the routed experts are dealt out
  Count expert_tp = tp / ep;  ///< GPUs that share the width of each expert
  Count expert_slots = 0;     ///< for the experts and their spare replicas; 0 for one each
};

/// Sequences of one length, each of which adds `q_len` tokens and then has `kv_len`.
struct Sequences {
  Count count = 0;
  Count q_len = 1;
  Count kv_len = 0;
};

/// What the busiest replica runs in one pass.
struct Batch {
  Sequences prompts;   ///< in prefill or training
  Sequences decoding;  ///< one token each
  bool training = false;
  bool causal = true;
  double busy_replicas = 1;  ///< the share of the replicas that have any sequence

  [[nodiscard]] Count tokens() const { return prompts.count * prompts.q_len + decoding.count; }
};

struct Precision {
  std::optional<DataType> dtype;     ///< of the linear layers; by default the model's own
  std::optional<DataType> kv_dtype;  ///< by default FP8 if `dtype` is, or else the model's own
  Count first_wide = 0;              ///< first layers that stay in 16 bits
  Count last_wide = 0;               ///< last layers that stay in 16 bits
};

struct Libraries {
  std::string gemm_impl;  ///< by default cuBLAS in training, or else the usual one for the type
  std::string attention_impl;
  Count shared_experts_stream = 0;
};

struct Job {
  Parallelism parallelism;
  Batch batch;
  Precision precision;
  Libraries libraries;
};

/// A segment for each kind of layer, from the rarest to the commonest, and a last one for the
/// embedding and the output head. Throws InputError if the model cannot be sharded so.
Plan lower_model(const Model& model, const Job& job);

/// A plan of that one layer.
Plan lower_layer(const Model& model, const Job& job, Count layer);

/// The type of the linear layers. Throws InputError if it is a quantisation that is not modelled.
DataType linear_type(const Model& model, const Precision& precision);

}  // namespace warpline
