#include <cmath>

#include <fmt/core.h>

#include "studies/models/model_study.hpp"
#include "studies/models/parts.hpp"
#include "studies/serving/explain.hpp"
#include "studies/serving/simulator.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

/// The same workers under fewer and more users, in a closed loop.
std::vector<Serving> by_concurrency(const ServedPoint& chosen) {
  ServeRequest request = chosen.request;
  std::optional<DeployedModel> deployed;
  std::optional<ServingSimulator> simulator;
  if (chosen.point.run) {
    simulator.emplace(request, chosen.model, chosen.platform, traffic_of(request));
  } else {
    deployed.emplace(request.run, chosen.model, chosen.platform);
  }
  const auto serve_users = [&](Count users) {
    request.concurrency = users;
    if (simulator) return simulator->run(traffic_of(request), simulator->engine());
    return serve(*deployed, request, deployed->deployment().policy.value_or(Policy::eplb), users);
  };
  std::vector<Serving> points{chosen.point};
  const Count most = std::min(std::max<Count>(4 * chosen.point.running, 64),
                              kMostRequests / or_else(request.traffic.requests_per_user, 10));
  for (Count users = 1; users <= most; users *= 2) {
    if (users == chosen.point.concurrency) continue;
    Serving point = serve_users(users);
    if (point.limit != BatchLimit::concurrency && point.running < users) break;
    points.push_back(std::move(point));
  }
  std::ranges::sort(points, {}, &Serving::concurrency);
  return points;
}

/// The label of a Pareto front, in a chart that may overlay the fronts of several GPUs.
std::string family_name(const ServedPoint& served) {
  const QueueOptions& options = served.point.queue;
  return fmt::format("{}, {}{}", file_label(served.platform.name()),
                     options.workers.prefill_workers > 0 ? "disaggregated" : "aggregated",
                     options.draft_tokens > 0 ? ", " + counted(options.draft_tokens, "draft") : "");
}

Exhibit fronts_chart(const ServedPoint& chosen, std::span<const std::vector<Serving>> fronts) {
  const ServeRequest& request = chosen.request;
  Rows rows(
      words_of("output_tokens_per_s_per_user output_tokens_per_s_per_gpu tpot_ms ttft_ms "
               "concurrency front layout replication"));
  Dots dots{"output_tokens_per_s_per_user", "output_tokens_per_s_per_gpu", "front",
            request.has_target() ? "" : "concurrency", Dots::Axes::y_from_zero};
  for (const std::vector<Serving>& front : fronts) {
    Guide& line = dots.guides.emplace_back();
    for (const Serving& point : front) {
      const ServedPoint served = chosen.with(point);
      const Deployment& used = point.deployment;
      if (point.tpot() == chosen.point.tpot()) dots.marked_row = rows.size();
      line.series = family_name(served);
      line.points.emplace_back(1 / point.tpot(), served.gpu_rate());
      rows.add(
          {figure(1 / point.tpot()), figure(served.gpu_rate()), milliseconds(point.tpot()),
           milliseconds(point.ttft), point.concurrency > 0 ? Cell(point.concurrency) : Cell(),
           family_name(served),
           describe_workers(served) +
               (used.ep > 1 ? fmt::format(", {}", name(used.policy.value_or(Policy::eplb))) : ""),
           used.ep > 1 ? Cell(figure(used.replication)) : Cell()});
    }
  }
  if (const double least = 1 / request.max_tpot; request.max_tpot > 0)
    dots.guides.push_back({{{least, -INFINITY}, {least, INFINITY}}, "target", true});
  return {request.has_target() ? "Pareto fronts" : "Latency against throughput",
          request.has_target()
              ? "Each dot is a deployment that meets the target, and that no other of its kind "
                "beats on both axes. A large dot has the most throughput."
              : "The same deployment under other numbers of users, which label the dots. A large "
                "dot is the one asked for.",
          shared(rows), dots, true};
}

Exhibit percentile_table(const RunSummary& run) {
  Rows rows(words_of("figure mean_ms p50_ms p90_ms p99_ms worst_ms"));
  for (const auto& [name, latencies] : {std::pair("TTFT", &run.ttft), {"TPOT", &run.tpot}}) {
    Cells cells{name, milliseconds(latencies->mean())};
    for (const double percentile : {50, 90, 99, 100})
      cells.emplace_back(milliseconds(latencies->percentile(percentile)));
    rows.add(cells);
  }
  rows.add({"ITL", Cell(), milliseconds(run.itl_p50), Cell(), milliseconds(run.itl_p99), Cell()});
  return {"Latency", "Over all " + counted(run.requests, "request") + " of the run.", shared(rows)};
}

Exhibit waits_chart(const RunSummary& run) {
  Rows rows(words_of("seconds_into_the_run ttft_ms"));
  for (const auto& [sent, ttft] : run.sampled_ttfts) rows.add({figure(sent), milliseconds(ttft)});
  return {"TTFT through the run",
          "Evenly spaced requests, by when they were sent. A queue shows as a slope.", shared(rows),
          Dots{"seconds_into_the_run", "ttft_ms", "", "", Dots::Axes::y_from_zero}};
}

/// Such as "a TPOT of 20 ms at p99".
std::string target_words(const ServeRequest& request) {
  std::vector<std::string> targets;
  if (request.max_tpot > 0) targets.push_back("a TPOT of " + shown_time(request.max_tpot));
  if (request.max_ttft > 0) targets.push_back("a TTFT of " + shown_time(request.max_ttft));
  if (request.queue.percentile > 0)
    targets.back() += fmt::format(" at p{}", request.queue.percentile);
  return join(targets, " and ");
}

std::string answer_words(const ServedPoint& chosen) {
  const Serving& point = chosen.point;
  const std::string gpus = describe_gpus(point.gpus(), chosen.platform);
  if (!overload_words(chosen).empty())
    return fmt::format("On {} ({}), the server cannot keep up with {}.", gpus,
                       describe_workers(chosen), describe_load(chosen));
  if (!chosen.request.has_target()) {
    return fmt::format("On {} ({}) with {}, the first token takes {} and each further one {}.",
                       gpus, describe_workers(chosen), describe_load(chosen),
                       shown_time(point.ttft), shown_time(point.tpot()));
  }
  return fmt::format(
      "Within {}, {} can serve {} ({}), at {:.0f} output tokens a second for each GPU.",
      target_words(chosen.request), gpus, describe_load(chosen), describe_workers(chosen),
      chosen.gpu_rate());
}

std::vector<KeyFigure> serving_figures(const ServedPoint& chosen) {
  const Serving& point = chosen.point;
  std::vector<KeyFigure> figures{
      {"Output per GPU", fmt::format("{:.0f} tokens/s", chosen.gpu_rate()), describe_load(chosen),
       chosen.gpu_rate()},
      {"TPOT", shown_time(point.tpot()), "mean time per output token", 1 / point.tpot()},
      {"TTFT", shown_time(point.ttft), "mean time to the first token"}};
  // Under a given load, GPUs differ in their latency; under a target, in their throughput.
  if (!chosen.request.has_target()) std::ranges::rotate(figures, figures.begin() + 1);
  if (chosen.request.price > 0)
    figures.push_back(
        {"Cost of a million tokens", shown(number_in(chosen.cost())), "counting output tokens"});
  if (chosen.request.has_target())
    figures.push_back({"Layout", describe_workers(chosen), counted(point.gpus(), "GPU")});
  return figures;
}

}  // namespace

void draw_serving(const ServedPoint& chosen, const ParetoFront& front, Explanation& out) {
  const ServeRequest& request = chosen.request;
  const Serving& point = chosen.point;
  const bool is_trace = !request.traffic.requests.empty();
  out.title =
      fmt::format("Serving {}: {:.0f} tokens in and {:.0f} out", file_label(chosen.model.name),
                  is_trace ? chosen.input_len() : real(request.input_len),
                  is_trace ? chosen.output_len() : real(request.output_len));
  if (request.has_target()) out.title += ", within " + target_words(request);
  out.answer = answer_words(chosen);
  out.figures = serving_figures(chosen);
  out.summary = {fmt::format("TPOT is {}{}. {}", shown_time(point.tpot()), interval_words(chosen),
                             largest_part(point.parts))};
  for (const std::string& overload : overload_words(chosen))
    out.summary.back() += fmt::format(" But {}.", overload);
  const bool is_closed_loop = request.traffic.arrival_rate == 0 && !is_trace;
  if (request.has_target()) {
    out.exhibits.push_back(fronts_chart(chosen, front.families));
  } else if (is_closed_loop) {
    out.exhibits.push_back(fronts_chart(chosen, std::array{by_concurrency(chosen)}));
  }
  if (point.run)
    out.exhibits.insert(out.exhibits.end(),
                        {percentile_table(*point.run), waits_chart(*point.run)});
  out.exhibits.push_back(parts_chart<StepPart>("load", "Where the mean TPOT goes.",
                                               {{describe_load(chosen), point.parts}}));
  if (request.has_target() || is_closed_loop)
    out.exhibits.push_back({"Points", "", out.exhibits.front().rows, {}, true});
}

}  // namespace warpline
