// A page's sections about operations: their bottlenecks, their rooflines, and where the time goes.

#include <cmath>

#include "report/html/bars.hpp"
#include "report/html/sections.hpp"
#include "studies/evidence_text.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostBars = 30;
constexpr std::size_t kMostSteps = 12;

std::string limits_sentence(const Analysis& analysis) {
  Amounts<Limiter> blame = analysis.attributed();
  const double all = blame.sum();
  const Limiter first = blame.largest();
  std::string text = fmt::format("It is limited by {} for {:.0f}% of the time", in_words(first),
                                 kPercent * blame[first] / all);
  blame[first] = 0;
  if (const Limiter second = blame.largest(); blame[second] > 0.05 * all)
    text +=
        fmt::format(", and by {} for {:.0f}%", in_words(second), kPercent * blame[second] / all);
  return text + '.';
}

std::string paragraph_of(const Analysis& analysis) {
  double error = 0;
  Count measured = 0;
  for (const Analysed& one : analysis.operations) {
    if (one.measured_seconds == 0) continue;
    error += std::abs(one.estimate.seconds / one.measured_seconds - 1);
    ++measured;
  }
  const Analysed& longest = analysis.operations.front();
  std::string text = fmt::format(
      "On {}, {} takes {}, against {} at the datasheet's rates. {}", analysis.label,
      analysis.is_partial ? "the modelled part" : "this", shown_time(analysis.seconds()),
      shown_time(datasheet_seconds(analysis)), limits_sentence(analysis));
  if (analysis.operations.size() > 1 && longest.total_seconds() > 0.01 * analysis.seconds())
    text += fmt::format(" Its longest operation is “{}”, with {:.0f}%.", longest.name,
                        kPercent * longest.total_seconds() / analysis.seconds());
  text += ' ' + advice_sentence(analysis);
  if (measured > 0)
    text += fmt::format(" Against {}, the mean error is {:.1f}%.", counted(measured, "measurement"),
                        kPercent * error / real(measured));
  return text;
}

std::string only_the_longest(const Analysis& analysis, std::size_t count) {
  if (count >= analysis.operations.size()) return {};
  return fmt::format(
      " These are the {} longest of {}, with {:.3g}% of the time.", count,
      analysis.operations.size(),
      kPercent * total_seconds(std::span(analysis.operations).first(count)) / analysis.seconds());
}

void add_resources(Page& page, const Analysis& analysis) {
  const auto shown_ones =
      std::span(analysis.operations).first(std::min(analysis.operations.size(), kMostBars));
  const bool alone = shown_ones.size() == 1;
  std::vector<Resource> busy;
  std::ranges::copy_if(kEvery<Resource>, std::back_inserter(busy), [&](Resource resource) {
    return std::ranges::any_of(shown_ones, [&](const Analysed& one) {
      return one.estimate.utilisation(resource) >= (alone ? 0.005 : 0.1);
    });
  });
  if (busy.empty()) busy.push_back(Resource::dram);
  BarTable table;
  Columns columns{"name"};
  for (const Resource resource : busy) {
    columns.push_back(fmt::format("{}_pct", info(resource).name));
    if (!alone) table.columns.emplace_back(info(resource).label);
  }
  if (alone) table.columns = {"percent busy"};
  Rows sheet(columns);
  for (const Analysed& one : shown_ones) {
    Cells cells{one.name};
    for (const Resource resource : busy) {
      if (alone || resource == busy.front())
        table.rows.push_back({alone ? std::string(info(resource).label) : one.name});
      const double share = one.estimate.utilisation(resource);
      table.rows.back().bars.push_back(
          {0, share,
           limiter_of(resource) == one.estimate.limiter() ? limiter_color(info(resource).name)
                                                          : "faint",
           fmt::format("{}: {:.1f}%\n{}", info(resource).label, kPercent * share,
                       tip_of(one, analysis.seconds())),
           share < 0.005 ? "" : fmt::format("{:.0f}", kPercent * share)});
      cells.emplace_back(percent(share));
    }
    sheet.add(cells);
  }
  page.add_chart(
      "Resources: " + analysis.label,
      "The percent of the time that each is busy. The limiter is in colour; with no colour, "
      "the limit is latency, launches or power." +
          only_the_longest(analysis, shown_ones.size()),
      shared(std::move(sheet)), table);
}

void add_path(Page& page, const Analysis& analysis) {
  std::vector<BreakdownItem> steps = analysis.path;
  const double total = analysis.seconds();
  std::stable_sort(steps.begin() + 1, steps.end(),
                   [](auto& a, auto& b) { return std::abs(a.seconds) > std::abs(b.seconds); });
  const auto small = std::find_if(steps.begin() + 1, steps.end(), [&](const BreakdownItem& step) {
    return std::abs(step.seconds) < 0.002 * total ||
           &step - steps.data() >= static_cast<Count>(kMostSteps);
  });
  BreakdownItem rest{steps.end() - small == 1 ? small->name : "the rest"};
  for (auto step = small; step != steps.end(); ++step) rest.seconds += step->seconds;
  steps.erase(small, steps.end());
  if (std::abs(rest.seconds) > 1e-6 * total) steps.push_back(rest);

  const auto unit = TimeUnit::suiting(total);
  BarChart chart{unit.title()};
  Rows sheet({"step", "time_us"});
  const int decimals = std::clamp(3 - static_cast<int>(std::log10(total / unit.scale)), 0, 3);
  const auto add = [&](const std::string& name, double from, double seconds, std::size_t hue,
                       const std::string& text) {
    sheet.add({name, microseconds(seconds)});
    if (!chart.rows.empty() && std::abs(seconds) < 5e-4 * total) return;  // it would read as 0
    chart.rows.push_back({name,
                          {{from / unit.scale, (from + seconds) / unit.scale, color(hue),
                            fmt::format("{}: {}, {:.1f}% of the predicted time", name, text,
                                        kPercent * seconds / total)}},
                          text});
  };
  double reached = 0;
  for (const auto& [name, seconds] : steps) {
    const bool first = chart.rows.empty();
    const std::size_t hue = first ? 9 : seconds < 0 ? 2 : 1;  // grey, green or orange
    add(name, reached, seconds, hue,
        first ? shown_time(seconds)
              : fmt::format("{:+.{}f} {}", seconds / unit.scale, decimals, unit.symbol));
    reached += seconds;
  }
  add("predicted", 0, total, 0, shown_time(total));
  std::string note =
      "What the plain roofline leaves out. Each cost is taken out in turn, so their sizes depend a "
      "little on the order.";
  if (analysis.sampled != analysis.operations.size())
    note += fmt::format(" This and the advice come from a sample of {}, weighted by time.",
                        counted(static_cast<Count>(analysis.sampled), "operation"));
  page.add_chart("From the datasheet to the prediction: " + analysis.label, note,
                 shared(std::move(sheet)), chart);
}

void add_comparison(Page& page, std::span<const Analysis> analyses) {
  const auto unit =
      TimeUnit::suiting(std::ranges::max_element(analyses, {}, &Analysis::seconds)->seconds());
  BarChart chart{unit.title()};
  Rows sheet({"on", "limiter", "time_us"});
  for (const Analysis& analysis : analyses) {
    BarRow& row =
        chart.rows.emplace_back(BarRow{analysis.label, {}, shown_time(analysis.seconds())});
    const Amounts<Limiter> blame = analysis.attributed();
    for (const Limiter limiter : kEvery<Limiter>) {
      if (blame[limiter] <= 0) continue;
      const std::string words(label(limiter));
      const std::string hue = limiter_color(name(limiter));
      row.stack(blame[limiter] / unit.scale, hue, words + ": " + shown_time(blame[limiter]), words);
      sheet.add({analysis.label, name(limiter), microseconds(blame[limiter])});
      if (blame[limiter] > 0.01 * blame.sum() &&
          std::ranges::find(chart.legend, words, &LegendEntry::label) == chart.legend.end())
        chart.legend.push_back({words, "bar " + hue});
    }
  }
  page.add_chart("Side by side", "The time, by what it waits for.", shared(std::move(sheet)),
                 chart);
  // A model's decode would be a sliver beside its prefill.
  page.sections.back().leads = analyses.front().phase == analyses.back().phase;
}

void add_operations(Page& page, std::span<const Analysis> analyses) {
  Rows sheet({"name", "on", "case", "calls", "time_us", "measured_us", "error_pct", "share_pct",
              "limiter", "tflops", "impl", "validated", "time_low_us", "time_high_us"});
  for (const Analysis& analysis : analyses) {
    const double all_seconds = analysis.seconds();
    const bool repeats = std::ranges::any_of(analysis.operations,
                                             [](const Analysed& one) { return one.calls != 1; });
    for (const Analysed& one : analysis.operations) {
      const double seconds = one.estimate.seconds;
      const auto [low, high] = interval_cells(one.interval);
      const bool measured = one.measured_seconds > 0;
      sheet.add({one.name, analyses.size() > 1 ? Cell(analysis.label) : Cell(),
                 one.problem == one.name ? Cell() : Cell(one.problem),
                 repeats ? Cell(figure(one.calls)) : Cell(), microseconds(seconds),
                 measured ? Cell(microseconds(one.measured_seconds)) : Cell(),
                 measured ? Cell(percent(seconds / one.measured_seconds - 1)) : Cell(),
                 percent(one.total_seconds() / all_seconds), name(one.estimate.limiter()),
                 one.roofline.flop > 0 ? Cell(figure(one.roofline.flop / seconds / kTera)) : Cell(),
                 one.impl, one.validated, low, high});
    }
  }
  page.add_table("Operations", "Times are those of one call. Choose a heading to sort by it.",
                 shared(std::move(sheet)));
}

std::string evidence_of(const Analysis& analysis) {
  double backed = 0;
  for (const Analysed& one : analysis.operations) backed += one.interval ? one.total_seconds() : 0;
  if (!analysis.platform().is_stock())
    return fmt::format(
        "On {}, no measurement backs the times, since the hardware is not a built-in GPU's.",
        analysis.label);
  if (backed == 0)
    return fmt::format("On {}, no kernel here is of a kind that the model has been scored on.",
                       analysis.label);
  return fmt::format(
      "On {}, {:.0f}% of the time is in kernels of kinds that the model has been scored on, each "
      "alone in a short loop.",
      analysis.label, kPercent * backed / analysis.seconds());
}

}  // namespace

void add_analyses(Page& page, std::span<const Analysis> analyses) {
  for (const Analysis& analysis : analyses) {
    page.summary.push_back(paragraph_of(analysis));
    page.add_caveat(evidence_of(analysis));
    page.add_hardware(analysis.platform(), analysis.phase.empty() ? analysis.label : "");
  }
  page.add_caveat(
      "Only times are ever measured. Limiters, utilisations and the path from the datasheet are "
      "the model's account of them.");
  add_rooflines(page, analyses);
  if (do_like_work(analyses)) add_comparison(page, analyses);
  for (const Analysis& analysis : analyses) {
    add_resources(page, analysis);
    add_path(page, analysis);
  }
  add_operations(page, analyses);
}

}  // namespace warpline
