// A model on a group of GPUs: how it is divided, and what traffic its experts see.
#pragma once

#include "workloads/plan/switches.hpp"
#include "workloads/platform.hpp"
#include "workloads/routing/policy.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

/// A field that is 0, empty or unset takes its default.
struct Deployment {
  std::string model;  ///< a preset, a TOML file or a Hugging Face config
  std::optional<DataType> dtype;
  std::optional<DataType> kv_dtype;
  Count gpus = 0;
  Count tp = 0;  ///< tensor-parallel degree
  Count dp = 0;  ///< data-parallel replicas
  Count ep = 0;  ///< expert-parallel degree

  double replication = 0;  ///< expert slots / experts
  std::optional<Policy> policy;
  std::optional<Dispatch> dispatch;
  std::string placement = "eplb";
  std::string assignment;      ///< a file, for Policy::file
  std::string load;            ///< expert popularity: "uniform", "zipf" or a file
  std::string plan_load;       ///< the load that EPLB plans for
  std::optional<double> skew;  ///< the Zipf exponent
  Count seed = 0;
  Count draws = 0;    ///< random batches to draw
  Count streams = 1;  ///< 2 overlaps the shared experts with the dispatch

  std::string engine = "batching";
  std::string gemm_impl;
  std::string attention_impl;
  std::string experts_impl;
  std::string exchange_impl;
  std::optional<DataType> weight_dtype;  ///< of all linear layers' weights, if not `dtype`
  Switches switches;
  Count micro_batches = 1;  ///< 2 halves the batch, and each half hides the other's exchange

  /// Loads any recipe files that it names.
  void prepare(Platform& platform) const;
  /// With gpus, tp, dp, ep and policy filled in. Throws InputError if they are at odds.
  [[nodiscard]] Deployment completed(const Model& of) const;
  /// Whether dispatch and combine can be all-to-alls, which needs ep to span all GPUs and dp above
  /// 1.
  [[nodiscard]] bool exchanges() const { return dp > 1 && ep == gpus; }

  static const Schema<Deployment>& schema();
};

}  // namespace warpline
