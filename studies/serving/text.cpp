#include <fmt/core.h>

#include "studies/models/model_study.hpp"
#include "studies/serving/climb.hpp"
#include "studies/serving/explain.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr double kLongWait = 10;  // seconds

std::string_view limit_words(BatchLimit limit) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"the number of users", "the memory for caches", "the budget of tokens in a step (chunk)",
       "the batch limit of a rank (max_batch)", "the prefill workers", "the front end",
       "the rate at which requests arrive"});
  return kWords.at(static_cast<std::size_t>(limit));
}

Rows front_table(const ServedPoint& chosen, const ParetoFront& front) {
  Rows rows(
      words_of("tpot_ms ttft_ms tokens/s/GPU gpus concurrency layout replication policy cost/M"));
  const bool differ = std::ranges::count(front.points, chosen.point.gpus(), &Serving::gpus) <
                      std::ssize(front.points);
  for (const Serving& point : front.points) {
    const ServedPoint served = chosen.with(point);
    const Deployment& used = point.deployment;
    rows.add({milliseconds(targeted_tpot(point, chosen.request)),
              milliseconds(targeted_ttft(point, chosen.request)), figure(served.gpu_rate()),
              differ ? Cell(point.gpus()) : Cell(),
              point.concurrency > 0 ? Cell(point.concurrency) : Cell(), describe_workers(served),
              used.ep > 1 ? Cell(figure(used.replication)) : Cell(),
              used.ep > 1 ? Cell(name(used.policy.value_or(Policy::eplb))) : Cell(),
              served.cost()});
  }
  return rows;
}

std::string spread_words(const Latencies& latencies) {
  return fmt::format("; median {}, p99 {}", shown_time(latencies.percentile(50)),
                     shown_time(latencies.percentile(99)));
}

void add_run_facts(const ServedPoint& served, std::vector<Fact>& facts) {
  const RunSummary& run = *served.point.run;
  const ServeRequest& request = served.request;
  facts[0].text += spread_words(run.ttft);
  if (run.itl_p50 > 0) {
    facts[1].text += spread_words(run.tpot);
    facts.insert(facts.begin() + 2,
                 {"ITL", fmt::format("median {}, p99 {}", shown_time(run.itl_p50),
                                     shown_time(run.itl_p99))});
  }
  if (request.queue.slo_ttft + request.queue.slo_tpot > 0) {
    facts.push_back(
        {"goodput", fmt::format("{} requests/s meet the limits, of {}", shown(run.goodput),
                                shown(served.point.requests_per_second))});
  }
  facts.push_back({"batch", fmt::format("{} on average, set by {}", served.point.running,
                                        limit_words(served.point.limit))});
  facts.push_back(
      {"cache", fmt::format("{:.0f}% full at its peak, with {}{}", kPercent * run.cache_share,
                            counted(run.preemptions, "pre-emption"),
                            run.prefix_hit_share > 0
                                ? fmt::format("; {:.0f}% of the prompts' tokens were in it already",
                                              kPercent * run.prefix_hit_share)
                                : "")});
}

std::vector<Fact> serving_facts(const ServedPoint& served) {
  const Serving& point = served.point;
  std::vector<Fact> facts{
      {"TTFT", point.ttft < kLongWait ? shown(milliseconds(point.ttft).value) + " ms"
                                      : shown_time(point.ttft)},
      {"TPOT", shown(milliseconds(point.tpot()).value) + " ms" + interval_words(served)},
      {"throughput", fmt::format("{:.0f} output tokens/s, {:.0f} for each GPU", served.rate(),
                                 served.gpu_rate())}};
  if (point.run) {
    add_run_facts(served, facts);
  } else {
    facts.push_back({"batch", fmt::format("{}{}", point.running,
                                          point.running < point.concurrency
                                              ? fmt::format(", as {} allows; the others queue",
                                                            name(point.limit))
                                              : "")});
  }
  facts.push_back(
      {"memory", fmt::format("{:.1f} GB of weights and {:.1f} GB of cache on a GPU, of {:.0f} GB",
                             point.weight_bytes / kGiga, point.cache_bytes / kGiga,
                             served.platform.gpu().dram.size / kGiga)});
  facts.push_back({"limiter", std::string(label(point.limiters.largest()))});
  facts.push_back({"energy", shown(point.watts / served.rate()) + " J for each output token"});
  if (served.request.price > 0)
    facts.push_back({"cost", shown(number_in(served.cost())) + " for a million output tokens"});
  return facts;
}

/// A server that keeps up over the whole run may still fall far behind in a burst.
Sentences backlog_words(const RunSummary& run) {
  constexpr double kTimesTheQuickest = 100;
  const auto [sent, wait] =
      std::ranges::max(run.sampled_ttfts, {}, &std::pair<double, double>::second);
  if (wait < std::max(kLongWait, kTimesTheQuickest * run.ttft.percentile(0))) return {};
  return {fmt::format(
      "the server falls behind for a time: a request that is sent after {} waits {} for its first "
      "token",
      shown_time(sent), shown_time(wait))};
}

}  // namespace

std::string describe_workers(const ServedPoint& served) {
  const QueueOptions& options = served.point.queue;
  const Disaggregation& workers = options.workers;
  std::string text = describe_layout(served.point.deployment, served.model);
  if (options.pp > 1) text += fmt::format(", pp {}", options.pp);
  if (workers.prefill_workers > 0) {
    const Deployment reader{
        .tp = workers.prefill_tp, .dp = workers.prefill_dp, .ep = workers.prefill_ep};
    text = fmt::format("{} prefill ({}{}) + {} decode ({})", workers.prefill_workers,
                       describe_layout(reader, served.model),
                       workers.prefill_hw.empty() ? "" : ", on " + file_label(workers.prefill_hw),
                       or_else(workers.decode_workers, 1), text);
  } else if (workers.decode_workers > 1) {
    text = fmt::format("{} workers ({})", workers.decode_workers, text);
  }
  return options.draft_tokens > 0 ? text + ", " + counted(options.draft_tokens, "draft") : text;
}

std::string describe_load(const ServedPoint& served) {
  const Serving& point = served.point;
  if (!point.run || point.run->offered_rate == 0)
    return counted(or_else(point.concurrency, point.run ? point.run->requests : 0), "user");
  return shown(point.run->offered_rate) + " requests a second";
}

std::string interval_words(const ServedPoint& served) {
  const std::optional<ErrorInterval> interval = served.interval();
  if (!interval) return {};
  return fmt::format(" ({} to {}, by the errors of 8 in 10 published runs)",
                     shown_time(interval->low), shown_time(interval->high));
}

Sentences overload_words(const ServedPoint& served) {
  const Serving& point = served.point;
  if (!point.run || point.run->offered_rate == 0) return {};
  if (!point.run->capacity) return backlog_words(*point.run);
  if (point.concurrency > 0) {
    return {fmt::format(
        "{} requests a second arrive, and with concurrency '{}' only {} are served. The others "
        "wait in the client, which TTFT does not count",
        shown(point.run->offered_rate), point.concurrency, shown(*point.run->capacity))};
  }
  return {
      fmt::format("the server is overloaded: {} requests a second arrive, and its capacity is {}, "
                  "set by {}. Its "
                  "queue, and so TTFT, grows for as long as the traffic lasts",
                  shown(point.run->offered_rate), shown(*point.run->capacity),
                  limit_words(point.limit == BatchLimit::arrival_rate ? BatchLimit::concurrency
                                                                      : point.limit))};
}

void explain_serving(const ServedPoint& chosen, const ParetoFront& front, Explanation& out) {
  const ServeRequest& request = chosen.request;
  const Serving& point = chosen.point;
  out.heading = fmt::format("{} in {} with {} cache, on {}{}", chosen.model.name, name(point.dtype),
                            name(point.kv_dtype), describe_gpus(point.gpus(), chosen.platform),
                            point.run ? ", by " + file_label(point.deployment.engine) : "");
  out.setup = fmt::format(
      "{:.0f} tokens in and {:.0f} out{}{}", chosen.input_len(), chosen.output_len(),
      request.traffic.length_spread > 0 || !request.traffic.requests.empty() ? " on average" : "",
      request.prefill ? "" : ", with prefill elsewhere");
  if (request.has_target()) {
    const double percentile = request.queue.percentile;
    return out.add(fmt::format("Of {} tried, these meet the target{}, and none has both a lower "
                               "mean TPOT and more output for each GPU",
                               counted(front.tried, "way"),
                               percentile > 0 ? fmt::format(" at p{}", percentile) : ""),
                   front_table(chosen, front));
  }
  out.setup +=
      fmt::format(", for {}{}; {}", describe_load(chosen),
                  point.run ? fmt::format(" ({} in {})", counted(point.run->requests, "request"),
                                          shown_time(point.run->seconds))
                            : "",
                  describe_workers(chosen));
  out.add(serving_facts(chosen));
  Rows parts({"part of TPOT", "time_ms", "share_pct"});
  const auto add = [&](std::string_view part, double seconds) {
    if (seconds > 0) parts.add({part, milliseconds(seconds), percent(seconds / point.tpot())});
  };
  for (const StepPart part : kServingParts) add(name(part), point.parts[part]);
  add("of these, others' prompts", point.prefill);
  out.add("", parts);
}

}  // namespace warpline
