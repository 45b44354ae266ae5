// The parameters of `train`, and the TrainingJob that they describe.
#pragma once

#include "workloads/training/step_plan.hpp"

namespace warpline {

struct TrainingRun {
  std::string model;
  std::optional<DataType> dtype;
  std::string recipe = "paper";  ///< a TrainingRecipe's name or file
  std::string gemm_impl;
  std::string attention_impl;
  std::string quantize_impl;
  std::string framework;  ///< a Framework's name or file; empty for the ideal one

  /// Loads any recipe files that it names.
  void prepare(Platform& platform) const;
};

/// What is 0, empty or unset takes its default. TrainingLayout explains the layout's fields.
struct TrainRequest {
  TrainingRun run;
  Count seq_len = 0;
  Count batch = 0;        ///< sequences in a step, over all replicas; 0 for one each
  Count micro_batch = 0;  ///< sequences in one pass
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

  Count pp = 1;
  Count vpp = 1;
  Count cp = 1;
  Count ep = 1;
  std::optional<bool> sp;
  std::optional<Count> zero;
  Count shard_group = 0;
  Recompute recompute = Recompute::none;
  ContextExchange cp_comm = ContextExchange::p2p;
  PipelineSchedule schedule = PipelineSchedule::one_f_one_b;
  Counts stage_layers;
  std::optional<DropoutWay> dropout;
  std::string load;  ///< of the experts: "uniform", "zipf" or a file; empty for exactly even
  double skew = 1;   ///< Zipf's exponent
  Count seed = 0;
  double network_bandwidth = 0;  ///< in place of the GPU's network.bandwidth
  double total_tokens = 0;       ///< of the whole run

  static const Schema<TrainRequest>& schema();
};

/// A request with every default filled in. It refers to the model and the platform.
class CompletedRequest {
 public:
  /// Throws InputError.
  CompletedRequest(const Model& model, const TrainRequest& request, const Platform& platform);

 private:
  std::shared_ptr<const Platform> with_network_;  ///< set if the request has network_bandwidth

 public:
  TrainingJob job;
  std::vector<std::string> warnings;
};

}  // namespace warpline
