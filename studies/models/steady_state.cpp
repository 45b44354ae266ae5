#include "studies/models/steady_state.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "studies/models/model_study.hpp"

namespace warpline {
namespace {

/// Small batches vary most, so they get more draws.
constexpr Count kEnoughDrawnTokens = 8192;
constexpr Count kFewestDraws = 4;
constexpr Count kMostDraws = 32;

/// A request spends a step on each chunk of its prompt, and then one on each further token.
class SteadyState {
 public:
  SteadyState(const DeployedModel& deployed, const ServeRequest& request, Policy policy)
      : deployed_(deployed),
        request_(request),
        policy_(policy),
        replicas_(deployed.deployment().dp),
        alike_(deployed.in_lockstep() && !request.align_prefill ? 1 : replicas_),
        chunks_(request.prefill ? ceil_div(request.input_len, request.chunk) : 0),
        chunk_len_(ceil_div(request.input_len, std::max<Count>(chunks_, 1))),
        decodes_(request.output_len - (request.prefill ? 1 : 0)),
        context_(request.input_len + request.output_len / 2) {}

  [[nodiscard]] Serving solve(Count concurrency) const {
    Serving result{deployed_.deployment(), deployed_.dtype(), deployed_.kv_dtype(), concurrency};
    result.deployment.policy = policy_;
    result.deployment.replication = deployed_.replication();
    admit(result);

    const Count requests = ceil_div(result.running, alike_);
    const double prefill_step = time_steps(requests, result);

    const double prefill = real(chunks_) * prefill_step;
    result.requests_per_second = real(result.running) / (prefill + real(decodes_) * result.tpot());
    const double queue = real(concurrency - result.running) / result.requests_per_second;
    // An arrival also waits out half of the step under way.
    result.ttft = queue + prefill + (requests > 1 && chunks_ > 0 ? result.tpot() / 2 : 0);
    result.weight_bytes = deployed_.weight_bytes();
    result.cache_bytes =
        real(ceil_div(result.running, replicas_)) * deployed_.cache_bytes(context_);
    return result;
  }

 private:
  /// Sets how many requests run at once. The KV cache is paged, so each request counts at its mean
  /// length.
  void admit(Serving& result) const {
    const Count longest = request_.input_len + request_.output_len;
    if (deployed_.cache_bytes(longest) > deployed_.free_bytes()) {
      throw InputError(fmt::format(
          "not one request fits: weights take {:.1f} GB of each GPU and leave the engine {:.1f} "
          "GB, "
          "and the cache of input_len '{}' and output_len '{}' takes {:.2f} GB",
          deployed_.weight_bytes() / kGiga, std::max(0.0, deployed_.free_bytes()) / kGiga,
          request_.input_len, request_.output_len, deployed_.cache_bytes(longest) / kGiga));
    }
    result.running = result.concurrency;
    const auto limit = [&](BatchLimit cause, double most) {
      if (most >= real(result.running)) return;
      result.running = static_cast<Count>(most);
      result.limit = cause;
    };
    limit(BatchLimit::memory,
          real(replicas_) * std::floor(deployed_.free_bytes() / deployed_.cache_bytes(context_)));
    if (chunks_ == 0) return;
    const Count room = replicas_ * (request_.chunk / chunk_len_);  // for chunks, in a step
    limit(BatchLimit::chunk, real(room) * real(chunks_ + decodes_) / real(chunks_));
  }

  [[nodiscard]] Policy policy_with(Count chunks) const {
    return chunks > 0 && info(policy_).decode_only ? Policy::eplb : policy_;
  }

  /// Scales the counts of the busiest group of replicas, which has 1 / `groups` of the requests, up
  /// to the whole deployment.
  [[nodiscard]] StepShape shape_of(Count decoding, Count chunks, double groups) const {
    return {rounded(real(decoding) * groups), context_, rounded(real(chunks) * groups), chunk_len_,
            chunk_len_ * (chunks_ + 1) / 2};
  }

  [[nodiscard]] StepTimes step(const StepShape& shape, Policy policy) const {
    return deployed_.step(
        shape, policy, std::clamp(kEnoughDrawnTokens / shape.tokens(), kFewestDraws, kMostDraws));
  }

  /// The prompts' chunks are spread over the steps as evenly as whole chunks allow, so there are
  /// two kinds of step. This fills in the mean step of a decoding request, and returns the mean
  /// length, in seconds, of a step that holds a chunk.
  double time_steps(Count requests, Serving& result) const {
    const double groups = real(result.running) / real(requests);
    const Count steps = chunks_ + decodes_;
    const Count fewer = requests * chunks_ / steps;
    const double more_often = real(requests * chunks_ % steps) / real(steps);
    double tokens = 0;
    double chunks = 0;
    double chunk_seconds = 0;
    Cost mean_step;
    std::optional<StepTimes> alone;  // a step with no chunk
    for (const auto& [held, share] : {std::pair(fewer + 1, more_often), {fewer, 1 - more_often}}) {
      if (share == 0) continue;
      const StepShape shape = shape_of(requests - held, held, groups);
      StepTimes times = step(shape, policy_with(held));
      const double decoding = share * real(requests - held);
      result.parts += times.parts * decoding;
      result.limiters += times.limiters * decoding;
      result.routed_as = times.policy;
      result.dispatch = times.dispatch;
      result.steps.push_back({shape, times.policy, times.dispatch, share, times.seconds()});
      mean_step.add({times.seconds(), times.joules}, share);
      tokens += decoding;
      chunks += share * real(held);
      chunk_seconds += share * real(held) * times.seconds();
      if (held == 0) alone = std::move(times);
    }
    if (!alone)
      alone = step(shape_of(std::max<Count>(requests - fewer, 1), 0, groups), policy_with(fewer));
    result.parts = tokens > 0 ? result.parts * (1 / tokens) : alone->parts;
    result.limiters = tokens > 0 ? result.limiters * (1 / tokens) : alone->limiters;
    result.watts = mean_step.joules / mean_step.seconds;
    if (requests > 1 && chunks > 0)
      result.prefill = std::max(0.0, result.tpot() - alone->seconds());
    return chunks > 0 ? chunk_seconds / chunks : 0;
  }

  const DeployedModel& deployed_;
  const ServeRequest& request_;
  Policy policy_;
  Count replicas_;
  Count alike_;   ///< groups of replicas with the same steps; the busiest is modelled
  Count chunks_;  ///< of a prompt
  Count chunk_len_;
  Count decodes_;
  Count context_;  ///< the mean, while a request decodes
};

}  // namespace

const Choices& choices_of(BatchLimit /*tag*/) {
  static const Choices choices{{"concurrency", "memory", "chunk", "max_batch", "prefill_workers",
                                "front_end", "arrival_rate"}};
  return choices;
}

const Schema<ServeRequest>& ServeRequest::schema() {
  using S = ServeRequest;
  constexpr Rule kRequestLength = between(1, 1 << 24);
  constexpr Rule kTarget = automatic(between(1e-6, 1e6, Dimension::duration));
  static const auto schema =
      Schema<S>()
          .nest("", &S::run, Deployment::schema())
          .add("input_len", &S::input_len, "tokens of a prompt", required(kRequestLength))
          .add("output_len", &S::output_len, "tokens of a reply", required(kRequestLength))
          .add("concurrency", &S::concurrency,
               "users, over all GPUs (required, unless a target has it searched)",
               automatic(between(1, 1 << 20)))
          .add({{"chunk",
                 "most prompt tokens in a replica's step; with an engine, its budget of tokens "
                 "(default the engine's)",
                 Kind::count, automatic(kRequestLength)},
                [](S& request, const Value& value) {
                  request.is_chunk_given = std::get<Count>(value) > 0;
                  request.chunk = or_else(std::get<Count>(value), S().chunk);
                },
                [](const S& request) {
                  const bool applies =
                      request.is_chunk_given || request.run.engine == Deployment().engine;
                  return Value(applies ? request.chunk : 0);
                }})
          .add("prefill", &S::prefill, "these GPUs also run prefill; false if other GPUs do")
          .add("align_prefill", &S::align_prefill,
               "replicas that share experts read their prompts in the same steps")
          .add(
              "max_tpot", &S::max_tpot,
              "a target, as 50ms: search what is not given of concurrency, tp, ep, replication and "
              "policy",
              kTarget)
          .add("max_ttft", &S::max_ttft,
               "a target for TTFT, which starts the same search as max_tpot", kTarget)
          .add("price", &S::price, kPriceHelp, kPriceRule)
          .nest("", &S::traffic, TrafficOptions::schema())
          .nest("", &S::queue, QueueOptions::schema());
  return schema;
}

Serving serve(const DeployedModel& deployed, const ServeRequest& request, Policy policy,
              Count concurrency) {
  require_given("serve", {{"input_len", request.input_len}, {"output_len", request.output_len}});
  if (concurrency == 0)
    throw MissingInput("concurrency is missing: give it, or a max_tpot to search for",
                       "concurrency");
  return SteadyState(deployed, request, policy).solve(concurrency);
}

}  // namespace warpline
