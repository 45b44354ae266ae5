#include "studies/serving/layouts.hpp"

#include <algorithm>
#include <cmath>

#include "base/file.hpp"

namespace warpline {
namespace {

constexpr Count kUsualGpus = 8;
constexpr auto kReplications = std::to_array({1.125, 1.25, 1.5});
constexpr Count kRoughDraws = 2;
constexpr std::size_t kMostReplicated = 2;  // layouts also tried with replicated experts
constexpr std::size_t kMostAggregated = 5;
constexpr std::size_t kMostDisaggregated = 2;

/// `given`, or else the powers of two that divide the GPUs, and all of them.
Counts ways_to_divide(Count gpus, Count given) {
  if (given > 0) return {given};
  Counts ways;
  for (Count each = 1; each < gpus && gpus % each == 0; each *= 2) ways.push_back(each);
  ways.push_back(gpus);
  return ways;
}

struct RoughLayout {
  ServeRequest request;
  Trials trials;
};

Count gpus_to_search(const ServeRequest& request) {
  const Deployment& given = request.run;
  const bool sized = given.tp + given.dp > 0;
  return or_else(given.gpus / request.queue.pp,
                 sized ? or_else(given.tp, 1) * or_else(given.dp, 1) : kUsualGpus);
}

/// Converts the request for the steady-state model, which has no pipeline or draft tokens. The TPOT
/// target is relaxed by the most that drafts could gain, a factor of their count plus one.
ServeRequest steady_form(const LayoutSpace& space, ServeRequest request) {
  request.input_len = space.input_len;
  request.output_len = space.output_len;
  request.run.gpus /= request.queue.pp;
  request.run.draws = or_else(request.run.draws, kRoughDraws);
  request.concurrency = ceil_div(request.concurrency, request.queue.pp);
  request.max_tpot *=
      real(1 + std::max(request.queue.draft_tokens, request.queue.max_draft_tokens));
  return request;
}

void try_roughly(const LayoutSpace& space, std::span<RoughLayout> layouts) {
  space.workers.run(layouts.size(), [&](std::size_t i) {
    const ServeRequest request = steady_form(space, layouts[i].request);
    try {
      const DeployedModel deployed(request.run, space.model, space.platform, {request.queue.pp});
      const Policy policy = deployed.deployment().policy.value_or(Policy::eplb);
      layouts[i].trials = climb(request, deployed.deployment().dp, Stride::rough, [&](Count users) {
        return serve(deployed, request, policy, users);
      });
    } catch (const MissingInput&) {
      throw;
    } catch (const InputError& error) {
      layouts[i].trials.refusal = error.what();
    }
  });
}

/// A layout's throughput at a TPOT, between its points; 0 if it is never that fast.
double throughput_at(const std::vector<Serving>& points, double tpot) {
  const auto above =
      std::ranges::find_if(points, [&](const Serving& p) { return p.tpot() > tpot; });
  if (above == points.begin()) return 0;
  const Serving& below = above[-1];
  if (above == points.end()) return gpu_throughput(below);
  return std::lerp(gpu_throughput(below), gpu_throughput(*above),
                   (tpot - below.tpot()) / (above->tpot() - below.tpot()));
}

/// Orders the layouts. The two with the most throughput come first. Each later one is the layout
/// that adds most to the Pareto front so far. Layouts that miss the target come last, the closest
/// first.
void rank_layouts(std::vector<RoughLayout>& layouts, const ServeRequest& request) {
  std::erase_if(layouts, [](const RoughLayout& layout) { return layout.trials.tried == 0; });
  std::vector<double> tpots;
  for (const RoughLayout& layout : layouts) {
    for (const Serving& point : layout.trials.met) tpots.push_back(point.tpot());
  }
  std::ranges::sort(tpots, std::greater());
  std::vector<double> best(tpots.size());  // the throughput so far, at each of those
  for (auto next = layouts.begin(); next != layouts.end(); ++next) {
    const auto worth = [&](const RoughLayout& layout) {
      const Trials& trials = layout.trials;
      if (trials.met.empty()) return std::pair(-1.0, -excess_latency(*trials.nearest, request));
      double gain = 0;
      for (std::size_t i = 0; i < tpots.size() && next != layouts.begin(); ++i) {
        const double own = throughput_at(trials.met, tpots[i]);
        if (own > best[i]) gain += 1 - best[i] / own;
      }
      // The one with most throughput is the answer, so the runner-up gets a closer look too.
      return std::pair(next - layouts.begin() < 2 ? 0 : gain, gpu_throughput(trials.met.back()));
    };
    std::iter_swap(next, std::ranges::max_element(next, layouts.end(), {}, worth));
    for (std::size_t i = 0; i < tpots.size(); ++i)
      best[i] = std::max(best[i], throughput_at(next->trials.met, tpots[i]));
  }
}

void count_trials(std::span<const RoughLayout> layouts, Shortlist& list) {
  for (const RoughLayout& layout : layouts) {
    list.tried += layout.trials.tried;
    if (!layout.trials.refusal.empty()) list.refusal = layout.trials.refusal;
  }
}

/// Variants of `plain` with replicated experts and other routing policies, if ep spans all of a
/// stage's GPUs. The expert slots are rounded up to a multiple of ep.
std::vector<RoughLayout> with_spare_experts(const ServeRequest& plain, const LayoutSpace& space) {
  const Deployment& given = space.request.run;
  const Deployment& layout = plain.run;
  if (layout.ep == 1 || layout.ep * plain.queue.pp < layout.gpus) return {};
  std::vector<double> replications;
  for (const double wanted : kReplications) {
    const Count experts = space.model.experts;
    const double exact = real(round_up(rounded(real(experts) * wanted), layout.ep)) / real(experts);
    if (!contains(replications, exact)) replications.push_back(exact);
  }
  if (given.replication > 0 || is_path(given.placement)) replications = {given.replication};
  std::vector<Policy> policies{Policy::eplb, Policy::metro};
  if (layout.tp < layout.ep) policies.push_back(Policy::nearest);
  if (given.policy || !given.assignment.empty()) policies = {given.policy.value_or(Policy::file)};

  std::vector<RoughLayout> layouts;
  for (const double replication : replications) {
    for (const Policy policy : policies) {
      const bool is_plain =
          replication == given.replication &&
          (policy == policies.front() || (replication <= 1 && !is_path(given.placement)));
      if (is_plain) continue;
      Deployment& trial = layouts.emplace_back(RoughLayout{plain}).request.run;
      trial.replication = replication;
      trial.policy = policy;
    }
  }
  return layouts;
}

/// Worker layouts for each power of two below `gpus`: tensor-parallel, and for an MoE model also
/// expert-parallel with tensor- or data-parallel attention.
std::vector<RoughLayout> workers_under(Count gpus, const ServeRequest& request,
                                       const Model& model) {
  std::vector<RoughLayout> workers;
  for (Count size = 1; size < gpus; size *= 2) {
    for (const auto& [tp, ep] : {std::pair<Count, Count>(size, 1), {size, size}, {1, size}}) {
      if (ep > 1 ? model.experts == 0 : tp < size) continue;
      Deployment& worker = workers.emplace_back(RoughLayout{request}).request.run;
      worker.gpus = size;
      worker.tp = tp;
      worker.ep = ep;
      if (size == 1) break;
    }
  }
  return workers;
}

/// The counts of the two kinds of worker that serve most requests a second on `gpus`.
std::pair<Disaggregation, double> match_workers(const Serving& prefill, const Serving& decode,
                                                Count gpus) {
  const Deployment& reader = prefill.deployment;
  std::pair<Disaggregation, double> best{{}, 0};
  for (Count readers = 1; readers * reader.gpus + decode.gpus() <= gpus; ++readers) {
    const Count decoders = (gpus - readers * reader.gpus) / decode.gpus();
    const double rate = std::min(real(readers) * prefill.requests_per_second,
                                 real(decoders) * decode.requests_per_second);
    if (rate > best.second) best = {{readers, decoders, reader.tp, reader.dp, reader.ep}, rate};
  }
  return best;
}

}  // namespace

Shortlist aggregated_layouts(const LayoutSpace& space) {
  const ServeRequest& request = space.request;
  const Deployment& given = request.run;
  const Count gpus = gpus_to_search(request);
  std::vector<RoughLayout> layouts;
  for (const Count tp :
       ways_to_divide(gpus, given.dp > 0 ? or_else(given.tp, std::max<Count>(gpus / given.dp, 1))
                                         : given.tp)) {
    for (const Count ep :
         ways_to_divide(gpus, or_else(given.ep, space.model.experts > 0 ? 0 : 1))) {
      Deployment& trial = layouts.emplace_back(RoughLayout{request}).request.run;
      trial.gpus = or_else(given.gpus, gpus * request.queue.pp);
      trial.tp = tp;
      trial.ep = ep;
    }
  }
  Shortlist list;
  try_roughly(space, layouts);
  count_trials(layouts, list);
  rank_layouts(layouts, request);

  std::vector<RoughLayout> replicated;
  for (std::size_t kinds = 0; const RoughLayout& plain : layouts) {
    std::vector<RoughLayout> more = with_spare_experts(plain.request, space);
    if (!more.empty() && ++kinds <= kMostReplicated)
      std::ranges::move(more, std::back_inserter(replicated));
  }
  try_roughly(space, replicated);
  count_trials(replicated, list);
  std::ranges::move(replicated, std::back_inserter(layouts));
  rank_layouts(layouts, request);
  layouts.resize(std::min(layouts.size(), kMostAggregated));
  for (RoughLayout& layout : layouts) list.layouts.push_back(std::move(layout.request));
  return list;
}

Shortlist disaggregated_layouts(const LayoutSpace& space) {
  const Count gpus = gpus_to_search(space.request);
  ServeRequest decoding = space.request;
  decoding.prefill = false;
  decoding.max_ttft = 0;
  decoding.concurrency = 0;
  std::vector<RoughLayout> decoders = workers_under(gpus, decoding, space.model);
  try_roughly(space, decoders);

  // A prefill worker is a server whose replies have one token.
  ServeRequest reading = space.request;
  reading.max_tpot = 0;
  reading.concurrency = 0;
  std::vector<RoughLayout> readers = workers_under(gpus, reading, space.model);
  try_roughly({space.request, space.model, space.platform, space.workers, space.input_len, 1},
              readers);

  Shortlist list;
  count_trials(decoders, list);
  count_trials(readers, list);
  const TrafficOptions& traffic = space.request.traffic;
  const bool may_have_prefixes = traffic.prefix_hit_rate > 0 || !traffic.requests.empty();
  std::vector<std::pair<double, ServeRequest>> pairs;  // each decoder with its best prefill
  for (const RoughLayout& decoder : decoders) {
    std::pair<Disaggregation, double> best{{}, 0};
    for (const RoughLayout& reader : readers) {
      // The steady state has no prefix cache, so a prefill worker that misses its target here may
      // still meet it in the queue.
      const Trials& read = reader.trials;
      if (decoder.trials.met.empty()) continue;
      if (read.met.empty() && !(read.nearest && may_have_prefixes)) continue;
      const auto match = match_workers(read.met.empty() ? *read.nearest : read.met.back(),
                                       decoder.trials.met.back(), gpus);
      if (match.second > best.second) best = match;
    }
    if (best.second == 0) continue;
    ServeRequest& request = pairs.emplace_back(best.second, space.request).second;
    request.run = decoder.request.run;
    request.queue.workers = best.first;
  }
  std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return pair.first; });
  pairs.resize(std::min(pairs.size(), kMostDisaggregated));
  for (auto& [rate, request] : pairs) list.layouts.push_back(std::move(request));
  return list;
}

}  // namespace warpline
