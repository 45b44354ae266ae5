// Routing policies, and a server's Pareto front.
#include "cli/views/serving.hpp"

#include "cli/commands/commands.hpp"
#include "cli/report/pages/pages.hpp"
#include "cli/report/parts_chart.hpp"
#include "cli/report/plot.hpp"
#include "cli/scenario.hpp"
#include "studies/models/moe.hpp"
#include "studies/models/pareto.hpp"

namespace warpline {
namespace {

using Steps = std::vector<std::pair<Policy, StepTimes>>;

/// A dot for each GPU and policy, with the policies side by side.
std::string gpu_chart(const Steps& steps, const std::string& title, double GpuShare::*member,
                      double scale, double width) {
  std::vector<LegendEntry> legend;
  std::vector<Dot> dots;
  std::vector<double> values;
  const double gpus = real(std::ssize(steps.front().second.layer.gpus));
  for (const auto& [policy, times] : steps) {
    const double offset = 0.6 * ((real(std::ssize(legend)) + 0.5) / real(std::ssize(steps)) - 0.5);
    legend.push_back({std::string(name(policy)), "dot " + color(legend.size())});
    for (Count gpu = 0; const GpuShare& share : times.layer.gpus) {
      std::string tip = fmt::format(
          "GPU {} under {}\n{} experts and {} tokens in {}\nThe slowest in {:.0f}% of layers", gpu,
          name(policy), shown(share.active_experts), shown(share.tokens), shown_time(share.seconds),
          kPercent * share.slowest);
      values.push_back(share.*member / scale);
      dots.push_back({{real(gpu++) + offset, values.back()},
                      width < 600 || gpus > 32 ? 2.5 : 4.5,
                      legend.back().classes,
                      "",
                      [tip] { return tip; }});
    }
  }
  Scale x{"GPU", -0.6, gpus - 0.4};
  for (Count gpu = 0; real(gpu) < gpus; ++gpu) x.marks.push_back(real(gpu));
  Plot plot(width, 220, x, Scale::linear(title, values, true), legend);
  plot.dots(dots);
  return plot.finish();
}

std::string target_of(const ServeRequest& request) {
  std::vector<std::string> parts;
  if (request.max_tpot > 0) parts.push_back("a TPOT of " + shown_time(request.max_tpot));
  if (request.max_ttft > 0) parts.push_back("a TTFT of " + shown_time(request.max_ttft));
  return join(parts, " and ");
}

double rate_of(const ServeRequest& request, const Serving& point) {
  return point.requests_per_second * real(request.output_len) / real(point.deployment.gpus);
}

/// With no target, the same deployment under fewer and more users.
std::vector<Serving> by_concurrency(const ScenarioInput<ServeRequest>& input,
                                    const Serving& asked) {
  const DeployedModel deployed(input.request.run, input.model, input.platform);
  std::vector<Serving> points{asked};
  for (Count users = 1; users <= std::max<Count>(4 * asked.running, 64); users *= 2) {
    if (users == asked.concurrency) continue;
    Serving point = serve(deployed, input.request, *deployed.deployment().policy, users);
    if (point.running < users) break;
    points.push_back(std::move(point));
  }
  std::ranges::sort(points, {}, &Serving::concurrency);
  return points;
}

void add_front(Page& page, const ScenarioInput<ServeRequest>& input,
               std::span<const Serving> points, const Serving& chosen) {
  const ServeRequest& request = input.request;
  const auto sheet = new_sheet({"tpot_ms", "ttft_ms", "output_tokens_per_s_per_gpu", "concurrency",
                                "layout", "replication"});
  std::vector<std::string> layouts;
  std::vector<LegendEntry> legend;
  std::vector<Dot> dots;
  std::vector<Datum> front;
  std::vector<double> xs{1e3 * request.max_tpot};
  std::vector<double> ys;
  for (const Serving& point : points) {
    const std::string layout =
        describe_layout(point.deployment, input.model) +
        (point.deployment.ep > 1 ? fmt::format(", {}", name(*point.deployment.policy)) : "");
    if (!contains(layouts, layout)) {
      legend.push_back({layout, "dot " + color(layouts.size())});
      layouts.push_back(layout);
    }
    front.push_back(
        {xs.emplace_back(1e3 * point.tpot()), ys.emplace_back(rate_of(request, point))});
    const std::string users = counted(point.concurrency, "user");
    std::string tip =
        fmt::format("{}; {}\nTPOT {}, TTFT {}\n{} output tokens/s for each GPU", users, layout,
                    shown_time(point.tpot()), shown_time(point.ttft), shown(ys.back()));
    dots.insert(dots.begin(), {front.back(), point.tpot() == chosen.tpot() ? 8.0 : 4.5,
                               std::ranges::find(legend, layout, &LegendEntry::label)->classes,
                               users, [tip] { return tip; }});
    sheet->add({milliseconds(point.tpot()), milliseconds(point.ttft), figure(ys.back()),
                point.concurrency, layout,
                point.deployment.ep > 1 ? Cell(figure(point.deployment.replication)) : Cell()});
  }
  if (request.max_tpot > 0)
    legend.push_back({"target", "dashed c7"});
  else
    xs.erase(xs.begin());
  const Scale y = Scale::linear("output tokens/s for each GPU", ys, true);
  page.add_chart(
      request.has_target() ? "Pareto front" : "Latency against throughput",
      request.has_target()
          ? "The ways that meet the target, and that no other beats in both."
          : "The same deployment under other numbers of users. The large dot is the one asked for.",
      sheet, [&](double width) {
        Plot plot(width, 360, Scale::linear("TPOT (ms)", xs, false), y, legend);
        plot.line(front, "faint");
        if (request.max_tpot > 0)
          plot.line(std::array<Datum, 2>{{{xs[0], y.low}, {xs[0], y.high}}}, "dashed c7");
        plot.dots(dots);
        return plot.finish();
      });
  add_parts_chart<StepPart>(page, "concurrency", "Of the mean step that a decoding request sees.",
                            {{counted(chosen.concurrency, "user"), chosen.parts}});
  page.add_table("Points", "", sheet);
}

}  // namespace

Page moe_page(const Arguments& arguments, const Console& console) {
  Arguments rest = arguments;
  const std::vector<Policy> policies = take_policies(rest);
  const auto input = read_scenario<MoeRequest>(rest, console);
  const MoeStudy study(input.request, input.model, input.platform);
  for (const std::string& warning : study.deployed().warnings()) console.warn(warning);
  if (!study.fits()) console.warn("the cache does not fit beside the weights");
  Steps steps;
  PartRows<StepPart> parts;
  const auto gpus =
      new_sheet({"policy", "gpu", "active_experts", "tokens", "experts_us", "slowest_pct"});
  for (const Policy policy : policies) {
    const StepTimes& times = steps.emplace_back(policy, study.step(policy)).second;
    parts.emplace_back(name(policy), times.parts);
    for (Count gpu = 0; const GpuShare& share : times.layer.gpus)
      gpus->add({name(policy), gpu++, figure(share.active_experts), figure(share.tokens),
                 microseconds(share.seconds), percent(share.slowest)});
  }
  const auto& [first_policy, first] = steps.front();
  const auto& [best_policy, best] =
      *std::ranges::min_element(steps, {}, [](const auto& step) { return step.second.seconds(); });
  Page page{fmt::format("Routing {}: {} of {}", file_label(input.model.name),
                        name(input.request.phase), counted(study.shape().tokens(), "token"))};
  std::string text = fmt::format(
      "On {}, {} is fastest, with a step of {}; each layer's busiest GPU runs {:.1f} experts, on "
      "average.",
      describe_gpus(study.deployed().deployment().gpus, input.platform), name(best_policy),
      shown_time(best.seconds()), best.layer.busiest.active_experts);
  if (best_policy != first_policy) {
    text += fmt::format(" That is {:.1f}% less time than under {}, where that is {:.1f}.",
                        kPercent * (1 - best.seconds() / first.seconds()), name(first_policy),
                        first.layer.busiest.active_experts);
  }
  for (const auto& [policy, times] : steps) {
    if (times.policy != policy)
      text += fmt::format(" The policy “{}” routes as {}.", name(policy), name(times.policy));
  }
  page.summary.push_back(text + ' ' + largest_part(best.parts));
  const auto sheet = add_parts_chart(
      page, "policy", "Each policy pays for its own routing and communication.", parts);
  page.add_chart("Activated experts on each GPU",
                 "The mean over layers, whose busiest GPUs differ. In decode, these set the time, "
                 "more than the tokens do.",
                 gpus, [&](double width) {
                   return gpu_chart(steps, "activated experts", &GpuShare::active_experts, 1,
                                    width);
                 });
  page.add_chart(
      "Time in the experts on each GPU",
      "The mean over layers. Each layer waits for its own slowest GPU.", gpus, [&](double width) {
        return gpu_chart(steps, "time in a layer (us)", &GpuShare::seconds, kMicro, width);
      });
  page.add_table("Policies", "", sheet);
  page.add_caveat(kMoeEvidence);
  page.add_hardware(input.platform);
  return page;
}

Page serve_page(const Arguments& arguments, const Console& console) {
  const auto input = read_scenario<ServeRequest>(arguments, console);
  const ServeRequest& request = input.request;
  const ParetoFront front = serve_or_search(request, input.model, input.platform);
  for (const std::string& warning : front.warnings) console.warn(warning);
  const Serving& chosen = front.points.back();
  Page page{fmt::format("Serving {}: {} tokens in and {} out", file_label(input.model.name),
                        request.input_len, request.output_len)};
  page.summary.push_back(fmt::format(
      "On {}, {} {} ({}): TPOT is {} and TTFT {}, and each GPU gives {:.0f} output tokens a "
      "second. {}{}",
      describe_gpus(chosen.deployment.gpus, input.platform),
      request.has_target()
          ? fmt::format("the most throughput within {} comes with", target_of(request))
          : "there are",
      counted(chosen.concurrency, "user"), describe_layout(chosen.deployment, input.model),
      shown_time(chosen.tpot()), shown_time(chosen.ttft), rate_of(request, chosen),
      largest_part(chosen.parts),
      chosen.running < chosen.concurrency
          ? fmt::format(" Only {} run at once, as {} allows.", chosen.running, name(chosen.limit))
          : ""));
  add_front(page, input, request.has_target() ? front.points : by_concurrency(input, chosen),
            chosen);
  page.add_caveat(kServeEvidence);
  page.add_hardware(input.platform);
  return page;
}

}  // namespace warpline
