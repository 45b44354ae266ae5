// One optimiser step of a whole model, on one GPU of those that share it.
#pragma once

#include "workloads/plan/casts.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

/// Each field's meaning is in train.cpp, as are the next one's.
struct TrainingRun {
  std::string model;
  std::optional<DataType> dtype;
  std::string recipe = "paper";
  std::string gemm_impl;
  std::string attention_impl;
  std::string quantize_impl;

  /// Loads any recipe files that it names.
  void prepare(Platform& platform) const;
};

struct TrainRequest {
  TrainingRun run;
  Count seq_len = 0;
  Count batch = 0;
  Count micro_batch = 0;
  Count tp = 1;
  Count dp = 1;
  std::optional<bool> hadamard;
  std::optional<bool> square_weights;
  std::optional<bool> stochastic;
  std::optional<bool> fused;
  std::optional<Count> first_bf16;
  std::optional<Count> last_bf16;

  static const Schema<TrainRequest>& schema();
};

enum class TrainPart : std::uint8_t {
  gemm,  ///< the linear layers and the output head, without casts
  quantize,
  attention,
  scan,
  other,  ///< norms, activations, residuals, convolutions, the embedding and the loss
  optimizer,
  communication,  ///< what no other work hides
  count_
};
const Choices& choices_of(TrainPart);

struct TrainStep {
  DataType dtype = DataType::bf16;
  TrainingRecipe recipe;  ///< with the request's changes
  Count first_bf16 = 0;
  Count last_bf16 = 0;
  Count tokens = 0;          ///< over all replicas
  Count passes = 0;          ///< micro-batches of a replica
  Amounts<TrainPart> parts;  ///< seconds
  double flop = 0;           ///< of one GPU's products, as are the bytes
  double state_bytes = 0;  ///< weights, their quantised copies, gradients and the optimiser's state
  double activation_bytes = 0;

  [[nodiscard]] double seconds() const { return parts.sum(); }
  [[nodiscard]] double memory_bytes() const { return state_bytes + activation_bytes; }
};

/// Throws InputError.
TrainStep train(const Model& model, const TrainRequest& request, const Platform& platform);

}  // namespace warpline
