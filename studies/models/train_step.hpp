// One optimiser step of a whole model, on one GPU of those that share it.
#pragma once

#include "workloads/plan/casts.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

struct TrainingRun {
  std::string model;
  std::optional<DataType> dtype;
  std::string recipe = "paper";  ///< a TrainingRecipe's name or file
  std::string gemm_impl;
  std::string attention_impl;
  std::string quantize_impl;

  /// Loads any recipe files that it names.
  void prepare(Platform& platform) const;
};

struct TrainRequest {
  TrainingRun run;
  Count seq_len = 0;
  Count batch = 0;        ///< sequences in a step, over all replicas; 0 for one each
  Count micro_batch = 0;  ///< sequences in one pass; 0 for all of a replica's
  Count tp = 1;
  Count dp = 1;
  // These four replace the recipe's values.
  std::optional<bool> hadamard;
  std::optional<bool> square_weights;
  std::optional<bool> stochastic;
  std::optional<bool> fused;
  std::optional<Count> first_bf16;  ///< first layers that stay in BF16
  std::optional<Count> last_bf16;   ///< last layers that stay in BF16
  double price = 0;                 ///< of a GPU-hour, or 0

  static const Schema<TrainRequest>& schema();
};

/// The categories that a training step has.
enum class TrainPart : std::uint8_t {
  gemm,
  quantize,
  attention,
  scan,
  other,
  optimizer,
  communication,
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
  Amounts<TrainPart> parts;  ///< seconds; communication counts only what no other work hides
  double flop = 0;           ///< of one GPU
  double state_bytes = 0;    ///< of one GPU: weights, quantised copies, gradients, optimiser state
  double activation_bytes = 0;  ///< of one GPU
  Amounts<Limiter> limiters;
  double joules = 0;  ///< of all GPUs

  [[nodiscard]] double seconds() const { return parts.sum(); }
  [[nodiscard]] double memory_bytes() const { return state_bytes + activation_bytes; }
};

/// Both throw InputError.
Plan plan_training(const Model& model, const TrainRequest& request, const Platform& platform);
TrainStep train(const Model& model, const TrainRequest& request, const Platform& platform);

}  // namespace warpline
