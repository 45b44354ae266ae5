// Serves a model request by request: it sets up the workers, runs the queue, and sums up.
#pragma once

#include "studies/models/steady_state.hpp"
#include "studies/serving/plan_timer.hpp"

namespace warpline {

/// The engine for a request that needs the queue and names no engine.
inline constexpr std::string_view kUsualEngine = "vllm";

/// Whether the request needs the queue, because its engine has one or an option asks for one.
bool needs_queue(const ServeRequest& request, const Platform& platform);

/// Throws InputError if the request's options for the queue are at odds.
void check_queue_options(const ServeRequest& request);

/// The request's own traffic. Throws InputError.
RequestTraffic traffic_of(const ServeRequest& request);

/// One set of workers. It keeps their step times, so that further runs on it are quick.
class ServingSimulator {
 public:
  /// The model and the platform must outlive it. `traffic` is typical of the runs to come. Throws
  /// InputError.
  ServingSimulator(ServeRequest request, const Model& model, const Platform& platform,
                   const RequestTraffic& traffic);

  [[nodiscard]] const EngineRecipe& engine() const { return *engine_; }
  [[nodiscard]] const DeployedModel& deployed() const { return timer_->deployed(); }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  /// The ranks that decode, over all workers.
  [[nodiscard]] Count ranks() const {
    return workers_ * request_.queue.pp * deployed().deployment().dp;
  }

  using Progress = std::function<void(Count done, Count total)>;
  /// `engine` gives the host's costs and the rules. Throws InputError if a request can never run.
  Serving run(const RequestTraffic& traffic, const EngineRecipe& engine,
              const Progress& progress = {});

 private:
  void add_prefill_workers(Count usual_context);
  [[nodiscard]] Server server_for(const EngineRecipe& engine) const;
  [[nodiscard]] Count gpus() const;

  ServeRequest request_;
  const Model& model_;
  const Platform& platform_;
  std::shared_ptr<const Platform> prefill_platform_;  ///< set only by prefill_hw
  const EngineRecipe* engine_ = nullptr;
  Deployment whole_;  ///< of a pipeline stage, with all of its replicas
  Count workers_ = 1;
  Count prefill_workers_ = 0;
  double launches_ = 0;  ///< kernels in a prefill step
  std::unique_ptr<PlanTimer> timer_;
  std::unique_ptr<PlanTimer> prefill_timer_;
  std::vector<std::string> warnings_;
};

}  // namespace warpline
