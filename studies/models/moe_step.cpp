#include "studies/models/moe_step.hpp"

#include <algorithm>

namespace warpline {
namespace {

/// Small batches vary most, so each layer's routing is drawn until it has seen kEnoughTokens, but
/// at most kMostSteps times.
constexpr Count kMostSteps = 4;
constexpr Count kEnoughTokens = 2048;

Deployment expert_parallel(const MoeRequest& request, const Model& model) {
  if (model.expert_layers().empty())
    throw InputError("model '" + model.name + "' has no experts; use serve for a dense model",
                     "model");
  Deployment deployment = request.run;
  require_given("moe", {{"gpus", or_else(deployment.gpus, deployment.tp + deployment.dp)},
                        {"batch", request.batch}});
  deployment.gpus = or_else(deployment.gpus, or_else(deployment.tp, 1) * or_else(deployment.dp, 1));
  deployment.ep = or_else(deployment.ep, deployment.gpus);
  return deployment;
}

/// In prefill, a replica's tokens form the fewest equal prompts that are no longer than `context`.
StepShape shape_of(const MoeRequest& request, Count replicas) {
  if (request.phase == StepPhase::decode) return {request.batch, request.context};
  const Count own = ceil_div(request.batch, replicas);
  const Count length = ceil_div(own, ceil_div(own, request.context));
  return {.chunks = rounded(real(request.batch) / real(length)),
          .chunk_len = length,
          .chunk_context = length};
}

}  // namespace

const Choices& choices_of(StepPhase /*tag*/) {
  static const Choices choices{{"decode", "prefill"}};
  return choices;
}

const Schema<MoeRequest>& MoeRequest::schema() {
  using M = MoeRequest;
  static const auto schema =
      Schema<M>()
          .nest("", &M::run, Deployment::schema())
          .add("batch", &M::batch, "tokens in the step, over all GPUs",
               required(between(1, 1 << 24)))
          .add("phase", &M::phase,
               "in decode each token is the last of its own sequence; in prefill they are those of "
               "prompts")
          .add("context", &M::context,
               "tokens of each decoding sequence, or the most that a prompt has",
               between(1, 1 << 30));
  return schema;
}

MoeStudy::MoeStudy(const MoeRequest& request, const Model& model, const Platform& platform)
    : deployed_(expert_parallel(request, model), model, platform),
      shape_(shape_of(request, deployed_.deployment().dp)),
      draws_(or_else(request.run.draws,
                     std::ssize(model.expert_layers()) *
                         std::clamp<Count>(kEnoughTokens / request.batch, 1, kMostSteps))) {}

double MoeStudy::cache_bytes() const {
  return real(ceil_div(shape_.decoding + shape_.chunks, deployed_.deployment().dp)) *
         deployed_.cache_bytes(std::max(shape_.context, shape_.chunk_context));
}

StepTimes MoeStudy::step(Policy policy) const { return deployed_.step(shape_, policy, draws_); }

}  // namespace warpline
