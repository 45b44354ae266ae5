#include "validation/import/replay.hpp"

#include <fmt/core.h>

namespace warpline {

Replay replay_of(const Table& profile, const Overrides& overrides) {
  Replay replay;
  CaseReader reader(overrides);
  for (const TableRow& row : profile.rows) {
    const double launches = real(count_in(profile, row, "launches"));
    const double calls = launches / real(count_in(profile, row, "launches_per_call"));
    ReplayedRow& replayed = replay.rows.emplace_back(ReplayedRow{&row, calls});
    if (!cell_of(profile, row, "measured_us").empty()) {
      const auto read = [&] { return quantity_in(profile, row, "measured_us"); };
      replayed.measured_seconds = launches * kMicro * at_place(profile.place(row), read);
    }
    replay.measured_seconds += replayed.measured_seconds;
    if (is_unmatched(profile, row)) continue;
    const BoundCase& bound = replayed.bound = reader.read(profile, row);
    if (!replay.platform) replay.platform = bound.platform;
    try {
      replayed.prediction = std::make_shared<Prediction>(predict(bound));
    } catch (const InputError& error) {
      replay.warnings.push_back(
          fmt::format("{}: not modelled: {}", profile.place(row), error.what()));
      continue;
    }
    replay.modelled_seconds += replayed.measured_seconds;
    replay.predicted_seconds += replayed.predicted_seconds();
  }
  if (!replay.platform) throw InputError(fmt::format("{}: {}", profile.source, kNoCaseMatches));
  return replay;
}

}  // namespace warpline
