// A step's time by part, as a chart and as a sentence. A Part is StepPart or Category.
#pragma once

#include <fmt/core.h>

#include "studies/explanation.hpp"

namespace warpline {

/// Stacked bars, with a row for each way to run the step. `what` heads the column of their labels.
template <class Part>
Exhibit parts_chart(const std::string& what, const std::string& note,
                    const std::vector<std::pair<std::string, Amounts<Part>>>& ways) {
  std::vector<Part> parts;
  Columns columns{what, "step_ms"};
  for (const Part part : kEvery<Part>) {
    if (std::ranges::none_of(ways, [&](const auto& way) { return way.second[part] > 0; })) continue;
    parts.push_back(part);
    columns.push_back(fmt::format("{}_ms", name(part)));
  }
  Rows rows(columns);
  for (const auto& [words, seconds] : ways) {
    Cells cells{words, milliseconds(seconds.sum())};
    for (const Part part : parts) cells.emplace_back(milliseconds(seconds[part]));
    rows.add(cells);
  }
  return {"Time by part", note, shared(rows), Bars{what, {columns.begin() + 2, columns.end()}}};
}

/// "The largest part is gemm, with 61%."
template <class Part>
std::string largest_part(const Amounts<Part>& seconds) {
  return fmt::format("The largest part is {}, with {:.0f}%.", name(seconds.largest()),
                     kPercent * seconds[seconds.largest()] / seconds.sum());
}

}  // namespace warpline
