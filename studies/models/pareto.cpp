#include "studies/models/pareto.hpp"

#include <map>

#include <fmt/core.h>

#include "base/workers.hpp"
#include "studies/serving/layouts.hpp"
#include "studies/serving/simulator.hpp"

namespace warpline {
namespace {

bool has_fixed_traffic(const ServeRequest& request) {
  return request.traffic.arrival_rate > 0 || !request.traffic.requests.empty();
}

/// The traffic of so many users, unless the request fixes its own.
RequestTraffic traffic_for(ServeRequest request, Count users) {
  if (!has_fixed_traffic(request)) request.concurrency = users;
  return traffic_of(request);
}

Trials try_in_steady_state(const ServeRequest& request, const Model& model,
                           const Platform& platform) {
  const DeployedModel deployed(request.run, model, platform);
  const Policy policy = deployed.deployment().policy.value_or(Policy::eplb);
  Trials trials = climb(request, deployed.deployment().dp, Stride::fine,
                        [&](Count users) { return serve(deployed, request, policy, users); });
  trials.warnings = deployed.warnings();
  return trials;
}

Trials try_request_by_request(const ServeRequest& request, const Model& model,
                              const Platform& platform, const RequestTraffic& usual) {
  ServingSimulator simulator(request, model, platform, usual);
  Trials trials;
  if (has_fixed_traffic(request)) {
    trials.add(simulator.run(usual, simulator.engine()), request);
  } else {
    trials = climb(request, simulator.ranks(), Stride::fine, [&](Count users) {
      return simulator.run(traffic_for(request, users), simulator.engine());
    });
  }
  trials.warnings = simulator.warnings();
  return trials;
}

/// The shortlist of layouts to simulate with the request queue.
Shortlist queue_layouts(const LayoutSpace& space) {
  const ServeRequest& request = space.request;
  const QueueOptions& options = request.queue;
  Shortlist list;
  if (options.workers.prefill_workers > 0) {
    list.layouts = {request};
  } else {
    const Deployment& given = request.run;
    const bool is_open = given.tp + given.dp + given.ep == 0 && given.replication == 0 &&
                         given.micro_batches == 1 && options.pp == 1 && request.prefill &&
                         options.workers.decode_workers == 0;
    if (options.disaggregate.value_or(false) && !is_open) {
      throw InputError(
          "disaggregate is 'true', which picks each worker's layout: give only gpus, or give the "
          "workers with prefill_workers",
          "disaggregate");
    }
    if (options.disaggregate.value_or(false) && request.run.gpus == 1)
      throw InputError("gpus is '1', and prefill and decode workers need two at least", "gpus");
    if (!options.disaggregate.value_or(false)) list = aggregated_layouts(space);
    if (options.disaggregate.value_or(is_open)) {
      Shortlist more = disaggregated_layouts(space);
      std::ranges::move(more.layouts, std::back_inserter(list.layouts));
      list.tried += more.tried;
      if (list.refusal.empty()) list.refusal = more.refusal;
    }
  }
  for (std::size_t i = 0, plain = list.layouts.size(); i < plain; ++i) {
    for (Count drafts = options.draft_tokens + 1; drafts <= options.max_draft_tokens; ++drafts) {
      ServeRequest drafting = list.layouts[i];
      drafting.queue.draft_tokens = drafts;
      list.layouts.push_back(std::move(drafting));
    }
  }
  return list;
}

[[noreturn]] void refuse_target(const Trials& trials, const ServeRequest& request) {
  if (!trials.nearest) {
    throw InputError(trials.refusal.empty()
                         ? "no layout of prefill and decode workers meets the target"
                         : trials.refusal);
  }
  const Serving& nearest = *trials.nearest;
  if (nearest.run && nearest.run->capacity) {
    throw InputError(fmt::format(
        "{} cannot keep up with {:.4g} requests a second: the nearest layout "
        "takes {:.4g}",
        counted(nearest.gpus(), "GPU"), nearest.run->offered_rate, *nearest.run->capacity));
  }
  const double tpot = targeted_tpot(nearest, request);
  const bool by_tpot = request.max_tpot > 0 && tpot > request.max_tpot;
  const auto text = [](double seconds) { return format_quantity(seconds, Dimension::duration, 4); };
  throw InputError(fmt::format(
      "{} '{}' cannot be met on {}: the nearest is a TPOT of {} and a TTFT of {}, with tp {} and "
      "dp {}{}",
      by_tpot ? "max_tpot" : "max_ttft", text(by_tpot ? request.max_tpot : request.max_ttft),
      counted(nearest.gpus(), "GPU"), text(tpot), text(targeted_ttft(nearest, request)),
      nearest.deployment.tp, nearest.deployment.dp,
      nearest.concurrency > 0 ? fmt::format(", at concurrency {}", nearest.concurrency) : ""));
}

ParetoFront front_of(Trials trials) {
  std::map<std::pair<bool, Count>, std::vector<Serving>> families;
  for (const Serving& point : trials.met)
    families[{point.queue.workers.prefill_workers > 0, point.queue.draft_tokens}].push_back(point);
  ParetoFront front{pareto_points(std::move(trials.met)), trials.tried, std::move(trials.warnings)};
  for (auto& [family, points] : families)
    front.families.push_back(pareto_points(std::move(points)));
  return front;
}

}  // namespace

ParetoFront search_serving(const ServeRequest& request, const Model& model,
                           const Platform& platform, const ServingProgress& progress) {
  Workers workers{usual_threads()};
  if (progress) workers.progress = progress;
  LayoutSpace space{request, model, platform, workers, request.input_len, request.output_len};
  std::optional<RequestTraffic> traffic;
  if (needs_queue(request, platform)) {
    check_queue_options(request);
    traffic = traffic_for(request, 1);
    if (!request.traffic.requests.empty())
      std::tie(space.input_len, space.output_len) = traffic->mean_lengths();
  }
  const Shortlist list = traffic ? queue_layouts(space) : aggregated_layouts(space);

  std::vector<Trials> each(list.layouts.size());
  workers.run(each.size(), [&](std::size_t i) {
    try {
      each[i] = traffic ? try_request_by_request(list.layouts[i], model, platform, *traffic)
                        : try_in_steady_state(list.layouts[i], model, platform);
    } catch (const InputError& error) {
      each[i].refusal = error.what();
    }
  });
  Trials all{.tried = list.tried};
  for (Trials& trials : each) all.add(std::move(trials), request);
  if (all.refusal.empty()) all.refusal = list.refusal;
  if (all.met.empty()) refuse_target(all, request);
  return front_of(std::move(all));
}

ParetoFront serve_or_search(const ServeRequest& request, const Model& model,
                            const Platform& platform, const ServingProgress& progress) {
  if (request.has_target()) return search_serving(request, model, platform, progress);
  const QueueOptions& options = request.queue;
  for (const auto& [name, is_given] : {std::pair("percentile", options.percentile > 0),
                                       {"max_draft_tokens", options.max_draft_tokens > 0},
                                       {"disaggregate", options.disaggregate.has_value()}}) {
    if (is_given)
      throw MissingInput(
          fmt::format("max_tpot is missing: {} is for a search, which needs it or max_ttft", name),
          "max_tpot");
  }
  if (needs_queue(request, platform)) {
    const RequestTraffic traffic = traffic_of(request);
    ServingSimulator simulator(request, model, platform, traffic);
    return {{simulator.run(traffic, simulator.engine(), progress)}, 1, simulator.warnings()};
  }
  const DeployedModel deployed(request.run, model, platform);
  return {{serve(deployed, request, *deployed.deployment().policy, request.concurrency)},
          1,
          deployed.warnings()};
}

}  // namespace warpline
