// One step of a model with experts, to compare routing policies on.
#pragma once

#include "studies/models/deployed_model.hpp"

namespace warpline {

enum class StepPhase : std::uint8_t { decode, prefill };
const Choices& choices_of(StepPhase);

struct MoeRequest {
  Deployment run;
  Count batch = 0;  ///< tokens in the step, over all GPUs
  StepPhase phase = StepPhase::decode;
  Count context = 2048;  ///< tokens of each decoding sequence, or the most of a prompt

  static const Schema<MoeRequest>& schema();
};

/// All of its members throw InputError.
class MoeStudy {
 public:
  /// The model and the platform must outlive it.
  MoeStudy(const MoeRequest& request, const Model& model, const Platform& platform);

  [[nodiscard]] const DeployedModel& deployed() const { return deployed_; }
  [[nodiscard]] const StepShape& shape() const { return shape_; }
  [[nodiscard]] Count draws() const { return draws_; }
  /// On the busiest GPU.
  [[nodiscard]] double cache_bytes() const;
  [[nodiscard]] bool fits() const { return cache_bytes() <= deployed_.free_bytes(); }

  [[nodiscard]] StepTimes step(Policy policy) const;

 private:
  DeployedModel deployed_;
  StepShape shape_;
  Count draws_;
};

}  // namespace warpline
