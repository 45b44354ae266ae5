#include "studies/serving/simulator.hpp"

#include <cmath>

#include <fmt/core.h>

#include "models/interconnect.hpp"

namespace warpline {
namespace {

/// Replicas of a dense model never wait for each other, so each is a separate worker. Reduces
/// `deployment` to one worker, and returns the number of workers.
Count split_into_workers(Deployment& deployment, const Model& model) {
  if (!model.expert_layers().empty()) return 1;
  deployment.gpus = deployment.tp;
  return std::exchange(deployment.dp, 1);
}

Deployment one_stage_of(Deployment deployment, Count stages, const Model& model) {
  if (stages > model.layers) {
    throw InputError(
        fmt::format("pp is '{}', and {} has {} layers", stages, model.name, model.layers), "pp");
  }
  if (deployment.gpus % stages != 0) {
    throw InputError(fmt::format("pp '{}' does not divide gpus '{}'", stages, deployment.gpus),
                     "pp");
  }
  deployment.gpus /= stages;
  return deployment.completed(model);
}

/// The mean tokens gained in a step. Each draft is accepted with probability `chance`, but only if
/// all earlier drafts were.
double usual_acceptance(Count drafts, double chance) {
  double tokens = 1;
  for (Count draft = 0; draft < drafts; ++draft) tokens = 1 + chance * tokens;
  return tokens;
}

WorkerPool pool_of(PlanTimer& timer, SchedulingRules rules, Count workers, Count stages) {
  constexpr Count kLong = Count{1} << 32U;  // tokens; longer than any window
  std::ranges::sort(rules.graph_sizes);
  rules.block = or_else(rules.block, 1);
  rules.max_running = or_else(rules.max_running, rules.budget);
  const double token_bytes =
      (timer.cache_bytes(2 * kLong) - timer.cache_bytes(kLong)) / real(kLong);
  const CacheShape cache{timer.free_bytes() / real(stages), token_bytes, rules.block,
                         [&timer, token_bytes](Count length) {
                           return std::max(0.0,
                                           timer.cache_bytes(length) - token_bytes * real(length));
                         }};
  return {&timer, {std::move(rules), cache}, workers, timer.deployed().deployment().dp, stages};
}

BatchLimit limit_of(const QueueRecord& record, const Server& server, const RunSummary& summary) {
  constexpr double kMostlyBusy = 0.8;    // of the run, which also has a start and a drain
  constexpr double kOftenBlocked = 0.3;  // of a worker's time; the opening burst takes less
  Amounts<Blocked> blocked = record.pool.blocked;
  blocked[Blocked::no] = kOftenBlocked * record.pool.busy_seconds;
  if (blocked.largest() == Blocked::memory) return BatchLimit::memory;
  if (blocked.largest() == Blocked::places) return BatchLimit::max_batch;
  if (blocked.largest() == Blocked::budget) return BatchLimit::chunk;
  if (record.front_end_seconds > kMostlyBusy * summary.seconds) return BatchLimit::front_end;
  if (server.prefill &&
      record.prefill.busy_seconds > kMostlyBusy * summary.seconds * real(server.prefill->workers))
    return BatchLimit::prefill_workers;
  return summary.offered_rate > 0 ? BatchLimit::arrival_rate : BatchLimit::concurrency;
}

/// The energy of a pool's GPUs, which idle whenever they are not in a step.
double joules_of(const Cost& steps, const PlanTimer& timer, const WorkerPool& pool,
                 double seconds) {
  const DeployedModel& deployed = timer.deployed();
  const double idle_seconds = seconds * real(pool.workers * pool.stages) - steps.seconds;
  return steps.joules + idle_seconds * real(deployed.deployment().gpus) *
                            deployed.platform().machine().power.idle_watts;
}

/// Splits the mean TPOT into parts and limiters, in the proportions of the steps that decoding
/// requests waited for.
void divide_tpot(Serving& result, const CostTotals& totals, const PoolRecord& record, double tpot) {
  const bool decodes = record.decoders > 0;
  const Cost& gpu = decodes ? totals.seen_by_decoders : totals.of_steps;
  const double seconds = decodes ? record.decoder_seconds : record.busy_seconds;
  if (seconds == 0) return;
  result.parts = gpu.parts;
  result.limiters = gpu.limiters;
  result.parts[StepPart::host] = result.limiters[Limiter::host] =
      std::max(0.0, seconds - gpu.seconds);
  const double scale = (decodes ? tpot : seconds / real(record.steps)) / result.parts.sum();
  result.parts = result.parts * scale;
  result.limiters = result.limiters * scale;
  const double plain_decoders = record.decoders - record.decoders_with_prompts;
  if (plain_decoders <= 0) return;
  const double plain_step = (seconds - record.decoder_seconds_with_prompts) / plain_decoders;
  result.prefill = std::max(0.0, seconds - plain_step * record.decoders) * scale;
}

/// Adds the largest decode step and the largest prefill step, whose kernels' notes represent the
/// whole run. Here StepKind::share is in steps per second.
void add_typical_steps(Serving& result, const PoolRecord& record, Count ranks, Count drafts) {
  const double with_prompts =
      record.decoders > 0 ? record.decoder_seconds_with_prompts / record.decoder_seconds : 1;
  for (const auto& [largest, time_share] : {std::pair(record.largest_decode_step, 1 - with_prompts),
                                            {record.largest_prompt_step, with_prompts}}) {
    const auto& [step, seconds] = largest;
    const RankStep& rank = step.busiest;
    if (step.all_tokens == 0) continue;
    const Policy policy = result.deployment.policy.value_or(Policy::eplb);
    const StepShape shape{.decoding = rank.decoding * ranks,
                          .context = rank.decoding > 0 ? rank.context / rank.decoding + drafts : 0,
                          .chunks = rank.chunks,
                          .chunk_len = rank.chunks > 0 ? rank.prompt_tokens / rank.chunks : 0,
                          .decode_len = drafts + 1};
    const bool is_plain =
        policy == Policy::fastest || (rank.chunks > 0 && info(policy).decode_only);
    result.steps.push_back(
        {shape, is_plain ? Policy::eplb : policy, result.dispatch, time_share / seconds, seconds});
  }
}

}  // namespace

bool needs_queue(const ServeRequest& request, const Platform& platform) {
  return platform.recipe_named<EngineRecipe>(request.run.engine).has_queue() ||
         request.traffic != TrafficOptions() || request.queue != QueueOptions();
}

void check_queue_options(const ServeRequest& request) {
  const QueueOptions& options = request.queue;
  if (options.acceptance > real(options.draft_tokens + 1)) {
    throw InputError(
        fmt::format("acceptance is '{}', and with draft_tokens '{}' a step gains {} at most",
                    options.acceptance, options.draft_tokens,
                    counted(options.draft_tokens + 1, "token")),
        "acceptance");
  }
  if (options.acceptance > 0 && options.max_draft_tokens > options.draft_tokens) {
    throw InputError(
        "acceptance holds for one draft_tokens, and max_draft_tokens tries several; set the "
        "engine's scheduling.draft_acceptance instead",
        "acceptance");
  }
  if (!request.prefill && request.output_len == 1) {
    throw InputError("output_len is '1', and with prefill 'false' that leaves no step to run",
                     "output_len");
  }
  Disaggregation others = options.workers;
  others.decode_workers = 0;
  if (options.workers.prefill_workers == 0 && others != Disaggregation())
    throw MissingInput("prefill_workers is missing: give how many there are", "prefill_workers");
  if (options.workers.prefill_workers > 0 && !request.prefill) {
    throw InputError("prefill is 'false', which leaves prompts out, and prefill_workers read them",
                     "prefill");
  }
}

RequestTraffic traffic_of(const ServeRequest& request) {
  return make_traffic(request.traffic, {request.input_len, request.output_len, request.concurrency,
                                        request.run.seed});
}

ServingSimulator::ServingSimulator(ServeRequest request, const Model& model,
                                   const Platform& platform, const RequestTraffic& traffic)
    : request_(std::move(request)), model_(model), platform_(platform) {
  check_queue_options(request_);
  std::string& engine = request_.run.engine;
  if (engine == Deployment().engine) engine = kUsualEngine;
  engine_ = &platform.recipe_named<EngineRecipe>(engine);
  if (!engine_->has_queue()) {
    throw InputError(
        fmt::format("engine '{}' has no scheduling rules, which these options need; let "
                    "it inherit from vllm, sglang or trtllm",
                    engine),
        "engine");
  }
  const QueueOptions& options = request_.queue;
  const auto [mean_input, mean_output] = traffic.mean_lengths();
  const Count usual_context = mean_input + mean_output / 2;

  whole_ = one_stage_of(request_.run, options.pp, model);
  WorkerLayout layout{whole_, options.pp, options.draft_tokens, usual_context};
  workers_ =
      or_else(options.workers.decode_workers, 1) * split_into_workers(layout.deployment, model);
  if (options.workers.prefill_workers > 0) add_prefill_workers(usual_context);
  // Caches cross the network, unless all the workers fit in one domain.
  const Count domain = domain_link_spec(platform.gpu()).domain;
  layout.sender_stride = gpus() <= domain && !prefill_platform_ ? 1 : domain;
  timer_ = std::make_unique<PlanTimer>(layout, model, platform);
  constexpr Count kUsualPrompt = 1024;  // the count hardly depends on it
  launches_ = deployed().launches({.chunks = layout.deployment.dp, .chunk_len = kUsualPrompt});

  for (const PlanTimer* timer : {timer_.get(), prefill_timer_.get()}) {
    if (timer == nullptr) continue;
    for (const std::string& warning : timer->deployed().warnings()) {
      if (!contains(warnings_, warning)) warnings_.push_back(warning);
    }
  }
  if (options.draft_tokens > 0 && options.acceptance == 0) {
    warnings_.push_back(fmt::format(
        "acceptance is not given, so a step is taken to gain {:.2f} tokens; it depends on the text",
        usual_acceptance(options.draft_tokens, engine_->scheduling.draft_acceptance)));
  }
}

void ServingSimulator::add_prefill_workers(Count usual_context) {
  Disaggregation& given = request_.queue.workers;
  Deployment deployment = request_.run;
  if (given.prefill_tp + given.prefill_dp > 0) {
    deployment.tp = or_else(given.prefill_tp, 1);
    deployment.dp = or_else(given.prefill_dp, 1);
    deployment.ep = given.prefill_ep;
    // Expert replicas, and the files that place them, apply only to the decode workers.
    deployment.replication = 0;
    deployment.policy.reset();
    deployment.dispatch.reset();
    deployment.placement = Deployment().placement;
    deployment.assignment.clear();
    if (deployment.dp == 1) deployment.micro_batches = 1;
  } else {
    deployment = whole_;
    deployment.ep = or_else(given.prefill_ep, whole_.ep);
  }
  deployment.gpus = 0;
  if (!given.prefill_hw.empty()) {
    auto other = std::make_shared<Platform>(
        at_place("prefill_hw", [&] { return *shared_platform(given.prefill_hw); }));
    deployment.prepare(*other);
    prefill_platform_ = std::move(other);
  }
  at_place("a prefill worker", [&] {
    deployment = deployment.completed(model_);
    given.prefill_tp = deployment.tp;
    given.prefill_dp = deployment.dp;
    given.prefill_ep = deployment.ep;
    prefill_workers_ = given.prefill_workers * split_into_workers(deployment, model_);
    prefill_timer_ = std::make_unique<PlanTimer>(
        WorkerLayout{deployment, 1, std::min<Count>(request_.queue.draft_tokens, 1), usual_context},
        model_, prefill_platform_ ? *prefill_platform_ : platform_);
  });
}

Count ServingSimulator::gpus() const {
  const QueueOptions& options = request_.queue;
  return or_else(options.workers.decode_workers, 1) * options.pp * whole_.gpus +
         (prefill_timer_ ? prefill_workers_ * prefill_timer_->deployed().deployment().gpus : 0);
}

Server ServingSimulator::server_for(const EngineRecipe& engine) const {
  const QueueOptions& options = request_.queue;
  const Count ranks = deployed().deployment().dp;
  SchedulingRules rules = engine.scheduling;
  if (rules.large_budget > 0 && platform_.gpu().dram.size >= rules.large_memory)
    rules.budget = rules.large_budget;
  if (rules.divides_budget) rules.budget = ceil_div(rules.budget, ranks);
  if (request_.is_chunk_given) rules.budget = request_.chunk;
  rules.max_running = or_else(options.max_batch, rules.max_running);
  // If prefill and decode share one token budget, every running request's tokens must fit in it.
  if (rules.mixed) {
    rules.max_running = std::clamp<Count>(rules.budget / (options.draft_tokens + 1), 1,
                                          or_else(rules.max_running, rules.budget));
  }
  if (!request_.align_prefill) rules.align_steps = 0;

  Server server{.pool = pool_of(*timer_, rules, workers_, options.pp),
                .prefilled = !request_.prefill,
                .host = {engine.step, engine.request, engine.launch * launches_, engine.arrival,
                         engine.arrival_token, engine.reply}};
  server.pool.poll_steps = or_else(options.poll_steps, 1);
  server.pool.rules.drafts = options.draft_tokens;
  server.pool.rules.acceptance =
      options.acceptance > 0 ? options.acceptance
                             : usual_acceptance(options.draft_tokens, rules.draft_acceptance);
  if (!prefill_timer_) return server;

  // A prefill worker's steps are long and few, so it gains nothing by overlap or by waiting.
  rules = engine.scheduling;
  rules.budget =
      or_else(options.workers.prefill_chunk, or_else(rules.prefill_budget, rules.budget));
  rules.overlap = false;
  rules.align_steps = 0;
  server.prefill = pool_of(*prefill_timer_, rules, prefill_workers_, 1);
  server.prefill->rules.prefill_only = true;
  return server;
}

Serving ServingSimulator::run(const RequestTraffic& traffic, const EngineRecipe& engine,
                              const Progress& progress) {
  const QueueOptions& options = request_.queue;
  const Server server = server_for(engine);
  const QueueRecord record = run_queue(server, traffic, progress);
  const auto summary = std::make_shared<RunSummary>(summarise(
      record, server, traffic, options.slo_ttft > 0 ? options.slo_ttft : request_.max_ttft,
      options.slo_tpot > 0 ? options.slo_tpot : request_.max_tpot));

  Serving result{whole_, deployed().dtype(), deployed().kv_dtype(), traffic.most_in_flight};
  result.deployment.replication = deployed().replication();
  result.running = std::max<Count>(rounded(record.pool.running_seconds / summary->seconds), 1);
  result.limit = limit_of(record, server, *summary);
  result.ttft = summary->ttft.mean();
  result.requests_per_second = real(summary->requests) / summary->seconds;
  result.routed_as = whole_.policy.value_or(Policy::eplb);
  result.dispatch = deployed().dispatch_for(result.routed_as);
  result.weight_bytes = timer_->weight_bytes();
  result.cache_bytes = record.pool.counts.peak_bytes * real(options.pp);
  const CostTotals totals = timer_->take_totals();
  divide_tpot(result, totals, record.pool, summary->tpot.mean());
  double joules = joules_of(totals.of_steps, *timer_, server.pool, summary->seconds);
  if (server.prefill) {
    joules += joules_of(prefill_timer_->take_totals().of_steps, *prefill_timer_, *server.prefill,
                        summary->seconds);
  }
  result.watts = joules / summary->seconds;
  add_typical_steps(result, record.pool, server.pool.ranks, options.draft_tokens);
  result.run = summary;
  result.queue = options;
  result.all_gpus = gpus();
  return result;
}

}  // namespace warpline
