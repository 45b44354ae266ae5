// Lowers a model, a layout and a batch to a plan: the forward pass of one GPU, with no transfers.
#pragma once

#include "workloads/plan/plan.hpp"
#include "workloads/plan/switches.hpp"

namespace warpline {

struct Parallelism {
  Count tp = 1;               ///< GPUs that share each layer's weights
  Count dp = 1;               ///< replicas of those, each with sequences of its own
  Count ep = 1;               ///< GPUs, or groups of them, that divide the routed experts
  Count expert_tp = tp / ep;  ///< GPUs that share the width of each expert
  Count expert_slots = 0;     ///< for the experts and their spare replicas; 0 for one each
};

/// Sequences of one length, each of which adds `q_len` tokens and then has `kv_len`.
struct Sequences {
  Count count = 0;
  Count q_len = 1;
  Count kv_len = 0;

  [[nodiscard]] Count tokens() const { return count * q_len; }
};

/// What the busiest replica runs in one pass.
struct Batch {
  Sequences prompts;   ///< in prefill or training
  Sequences decoding;  ///< one token each, or a few more where drafts are checked
  bool training = false;
  bool causal = true;
  double busy_replicas = 1;  ///< the share of the replicas that have any sequence

  [[nodiscard]] Count tokens() const { return prompts.tokens() + decoding.tokens(); }
};

struct Precision {
  std::optional<DataType> dtype;         ///< of the linear layers; by default the model's own
  std::optional<DataType> kv_dtype;      ///< by default FP8 if `dtype` is, or else the model's own
  Count first_wide = 0;                  ///< first layers that stay in 16 bits
  Count last_wide = 0;                   ///< last layers that stay in 16 bits
  std::optional<DataType> weight_dtype;  ///< of the linear layers' weights, if not `dtype`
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
  Switches switches;
  bool drafts = false;  ///< the model is a draft_model()
};

/// A segment for each kind of layer, from the rarest to the commonest, and a last one for the
/// embedding and the output head. Throws InputError if the model cannot be sharded so.
Plan lower_model(const Model& model, const Job& job);

/// A plan of that one layer. The number `model.layers` gives one step of multi-token prediction,
/// without its output head.
Plan lower_layer(const Model& model, const Job& job, Count layer);
Plan lower_layer(const Model& model, const Job& job, const LayerKind& kind);

/// The model of one layer that drafts tokens for speculative decoding. That layer is the model's
/// multi-token prediction layer or, as in EAGLE, one like its usual layer.
Model draft_model(const Model& model);

/// The type of the linear layers. Throws InputError if it is a quantisation that is not modelled.
DataType linear_type(const Model& model, const Precision& precision);

/// The type that a model is trained in, if it is not the one that it is stored in. Training has no
/// weight-only or integer kernels, and none for types that `gpu` lacks. Throws InputError.
std::optional<DataType> training_type(const Model& model, std::optional<DataType> asked,
                                      const GpuSpec& gpu);

}  // namespace warpline
