#include "studies/evidence.hpp"

#include <array>

#include "base/embedded.hpp"
#include "base/table.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_accuracy_files();

namespace {

std::vector<MeasuredError> read_record() {
  const EmbeddedFile& file =
      *std::ranges::find(builtin_accuracy_files(), "kernels.csv", &EmbeddedFile::path);
  const Table table = parse_table(file.text, std::string(file.path), {"op", "hw"});
  std::vector<MeasuredError> record;
  for (const TableRow& row : table.rows) {
    const auto text = [&](std::string_view c) { return std::string(cell_of(table, row, c)); };
    const auto number = [&](std::string_view c) {
      return parse_quantity(text(c), Dimension::none);
    };
    record.push_back(
        {text("op"), text("hw"), text("impl"), text("dtype"), text("regime"), text("mask"),
         text("head_dim").empty() ? 0 : static_cast<Count>(number("head_dim")),
         static_cast<Count>(number("held_out_rows")), number("held_out_mape_pct") / kPercent});
  }
  return record;
}

}  // namespace

std::span<const MeasuredError> measured_errors() {
  static const std::vector<MeasuredError> record = read_record();
  return record;
}

Evidence evidence_for(const Case& item, const Lowered& lowered, const Platform& platform) {
  const std::string_view hw = platform.loaded_file().builtin_ancestor;
  const std::string_view op = operation_of(item).name;
  Evidence evidence;
  std::array<bool, 4> best{};
  for (const MeasuredError& error : measured_errors()) {
    if (error.op != op || error.impl != lowered.impl || error.hw != hw || error.rows == 0) continue;
    // Each of these matters more than all that follow it.
    const std::array likeness{error.regime == lowered.regime, error.dtype == name(lowered.dtype),
                              error.head_dim == lowered.head_dim, error.mask == lowered.mask};
    if (evidence.nearest != nullptr && likeness <= best) continue;
    best = likeness;
    evidence.nearest = &error;
  }
  evidence.applies =
      !contains(best, false) && platform.is_stock() && lowered.plain && item.run.locked_mhz == 0;
  return evidence;
}

}  // namespace warpline
