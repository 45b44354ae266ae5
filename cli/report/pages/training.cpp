// A training step in each precision, and the formats' error against their time.
#include "cli/commands/commands.hpp"
#include "cli/report/pages/pages.hpp"
#include "cli/report/parts_chart.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/results.hpp"
#include "cli/scenario.hpp"
#include "studies/models/train_comparison.hpp"

namespace warpline {

Page train_page(const Arguments& arguments, const Console& console) {
  const auto [request, model, platform, settings] = read_scenario<TrainRequest>(arguments, console);
  const TrainComparison steps(request, model, platform);
  const TrainStep& own = steps.own;
  Page page{fmt::format("Training {}: {} of {} tokens", file_label(model.name),
                        counted(own.tokens / request.seq_len, "sequence"), request.seq_len)};
  std::string text =
      fmt::format("On {} {}, a step in {} takes {}, for {:.0f} tokens a second.",
                  request.tp * request.dp, file_label(platform.name()), name(own.dtype),
                  shown_time(own.seconds()), real(own.tokens) / own.seconds());
  PartRows<TrainPart> parts;
  for (const TrainStep* step : steps.distinct()) {
    parts.emplace_back(name(step->dtype), step->parts);
    if (step->dtype != own.dtype)
      text += fmt::format(" It is {:.2f}x as fast as {}.", step->seconds() / own.seconds(),
                          name(step->dtype));
  }
  text += ' ' + largest_part(own.parts);
  if (own.parts[TrainPart::quantize] > 0)
    text += fmt::format(" The casts take {:.0f}%.",
                        kPercent * own.parts[TrainPart::quantize] / own.seconds());
  page.summary.push_back(text + fmt::format(" It needs {:.0f} GB on each GPU{} {:.0f} GB.",
                                            own.memory_bytes() / kGiga,
                                            own.memory_bytes() <= platform.gpu().dram.size
                                                ? ", of"
                                                : ", and so does not fit in",
                                            platform.gpu().dram.size / kGiga));
  const auto sheet = add_parts_chart(
      page, "dtype",
      "Only the linear layers change their type. Communication is what no other work hides.",
      parts);

  BarChart chart{"time in a step (ms)"};
  const auto prices = new_sheet({"part", "costs_ms", "share_pct", "off_with"});
  for (const auto& [part, off_with, seconds] : recipe_prices(model, request, platform, own)) {
    chart.rows.push_back(
        {part,
         {{0, milliseconds(seconds).value, color(1),
           fmt::format("{}: {}\nOff with {}", part, shown_time(seconds), off_with)}},
         fmt::format("{:.1f}%", kPercent * seconds / own.seconds())});
    prices->add({part, milliseconds(seconds), percent(seconds / own.seconds()), off_with});
  }
  if (!chart.rows.empty())
    page.add_chart("What the recipe costs", "What the step would save without each part.", prices,
                   chart);
  page.add_table("Precisions", "", sheet);
  page.add_caveat(kTrainEvidence);
  page.add_hardware(platform);
  return page;
}

Page numerics_page(const Arguments& arguments, const Console& console) {
  const Results results(numerics_command(), arguments, console);
  std::vector<Dot> dots;
  std::vector<double> times;
  std::vector<double> ratios;
  std::vector<LegendEntry> legend;
  for (const TableRow& row : results.rows()) {
    const std::string type(results.text(row, "dtype"));
    if (legend.empty() || legend.back().label != type)
      legend.push_back({type, "dot " + color(legend.size())});
    const std::string recipe(results.text(row, "recipe"));
    const Datum at{times.emplace_back(results.number(row, "time_us")),
                   ratios.emplace_back(results.number(row, "gemm_snr_db"))};
    dots.push_back({at, 5, legend.back().classes, recipe, [=] {
                      return fmt::format("{}\n{} us, {} dB", recipe, shown(at.x), shown(at.y));
                    }});
  }
  const TableRow& first = results.rows().front();
  Page page{fmt::format("Error against time: a {} x {} tensor ({})", results.text(first, "rows"),
                        results.text(first, "columns"), results.text(first, "tensor"))};
  page.summary.push_back(fmt::format(
      "Each format is emulated on one tensor and one product, and timed on {} with both casts. "
      "Higher and further left is better. These errors do not predict training loss.",
      results.text(first, "hw")));
  const auto sheet =
      results.sheet({"recipe", "snr_db", "bias_pct", "underflow_pct", "saturation_pct",
                     "gemm_snr_db", "quantize_us", "gemm_us", "time_us"});
  page.add_chart(
      "Signal to noise against time", "A type that the GPU lacks has no time, and is not drawn.",
      sheet, [&](double width) {
        Plot plot(width, 380, Scale::linear("casts and product (us)", times, false),
                  Scale::linear("the product's signal to noise (dB)", ratios, false), legend);
        plot.dots(dots);
        return plot.finish();
      });
  page.add_table("Recipes", "", sheet);
  note_settings(page, arguments);
  return page;
}

}  // namespace warpline
