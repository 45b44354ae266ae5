#include "studies/accuracy/speedups.hpp"

#include <fmt/core.h>

#include "studies/accuracy/record.hpp"

namespace warpline {
namespace {

std::vector<SpeedupError> read_speedups() {
  const Record record("speedups.csv");
  std::vector<SpeedupError> errors;
  errors.reserve(record.size());
  for (std::size_t row = 0; row < record.size(); ++row) {
    errors.push_back({record.text(row, "family"), record.text(row, "base"), record.text(row, "hw"),
                      record.count(row, "pairs"), record.share(row, "mape_pct"),
                      record.share(row, "p90_pct")});
  }
  return errors;
}

/// The mean error over all shapes of those families that both GPUs ran; nothing if there are none.
std::optional<double> mean_speedup_error(std::string_view hw, const Names& families) {
  double sum = 0;
  double pairs = 0;
  for (const SpeedupError& error : speedup_errors()) {
    if (error.hw != hw || (!families.empty() && !contains(families, error.family))) continue;
    sum += error.mean * real(error.pairs);
    pairs += real(error.pairs);
  }
  return pairs > 0 ? std::optional(sum / pairs) : std::nullopt;
}

}  // namespace

std::span<const SpeedupError> speedup_errors() {
  static const std::vector<SpeedupError> errors = read_speedups();
  return errors;
}

std::string speedup_evidence(const Names& families) {
  const auto h200 = mean_speedup_error("h200", families);
  const auto b200 = mean_speedup_error("b200", families);
  if (!h200 || !b200) return "No speed-up between two real GPUs was measured for such kernels.";
  return fmt::format(
      "On {} measured on both GPUs, the predicted speed-up over h100 is off by {:.1f}% on average "
      "for h200, which only has other memory, and by {:.1f}% for b200, which has fitted values of "
      "its own.",
      families.empty() ? "kernels" : "such kernels", kPercent * *h200, kPercent * *b200);
}

}  // namespace warpline
