// A model on a group of GPUs: how it is divided, and what traffic its experts see.
#pragma once

#include "workloads/platform.hpp"
#include "workloads/routing/policy.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

/// Each field's meaning is in deployment.cpp. What is 0 or unset takes its default.
struct Deployment {
  std::string model;
  std::optional<DataType> dtype;
  std::optional<DataType> kv_dtype;
  Count gpus = 0;
  Count tp = 0;
  Count dp = 0;
  Count ep = 0;

  double replication = 0;
  std::optional<Policy> policy;
  std::optional<Dispatch> dispatch;
  std::string placement = "eplb";
  std::string assignment;
  std::string load;
  std::string plan_load;
  std::optional<double> skew;
  Count seed = 0;
  Count draws = 0;
  Count streams = 1;

  std::string engine = "batching";
  std::string gemm_impl;
  std::string attention_impl;
  std::string experts_impl;

  /// Loads any recipe files that it names.
  void prepare(Platform& platform) const;
  /// With gpus, tp, dp, ep and policy filled in. Throws InputError if they are at odds.
  [[nodiscard]] Deployment completed(const Model& of) const;
  /// Whether tokens travel to their experts' GPUs one by one, and so a dispatch can be chosen.
  [[nodiscard]] bool exchanges() const { return dp > 1 && ep == gpus; }

  static const Schema<Deployment>& schema();
};

}  // namespace warpline
