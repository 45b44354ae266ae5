#include "studies/compare/sentences.hpp"

#include <set>

#include <fmt/core.h>

#include "studies/accuracy/speedups.hpp"
#include "studies/kernel_notes.hpp"
#include "studies/wording.hpp"

namespace warpline::comparison {
namespace {

/// An item with less of a candidate's time than this does not pass on its notes.
constexpr double kNotedShare = 0.1;
constexpr std::size_t kMostItemNotes = 8;

/// TPOT alone misleads when one server holds more requests at once than the other.
Sentences batch_notes(const Comparison& comparison, const Trial& trial) {
  Sentences notes;
  for (std::size_t job = 0; job < trial.runs.size() && notes.size() < kMostItemNotes; ++job) {
    const Run& run = trial.runs[job];
    const Run& before = comparison.base().runs[job];
    if (run.running == 0 || before.running == 0 || run.running == before.running) continue;
    notes.push_back(fmt::format(
        "On {}, item {} serves {} requests at once, and the base {}. Its speed-up is that of TPOT; "
        "each GPU's throughput is {} the base's, which the cost follows.",
        trial.candidate.name, comparison.mix.jobs[job].row + 1, run.running, before.running,
        times(before.gpu_seconds, run.gpu_seconds)));
  }
  return notes;
}

Sentences item_notes(const Comparison& comparison) {
  const Mix& mix = comparison.mix;
  Sentences notes;
  std::set<std::string> seen;
  for (const auto& [candidate, runs, total] : comparison.trials) {
    if (!total.error.empty()) continue;
    CandidateReader reader(mix, candidate);
    for (std::size_t job = 0; job < runs.size(); ++job) {
      if (notes.size() >= kMostItemNotes) return notes;
      if (mix.jobs[job].weight * runs[job].seconds < kNotedShare * total.seconds) continue;
      for (const std::string& note : notes_of(reader.read(job))) {
        if (!seen.insert(gist_of(note)).second) continue;
        notes.push_back(
            fmt::format("Item {}, on {}: {}", mix.jobs[job].row + 1, candidate.name, note));
      }
    }
  }
  return notes;
}

/// The families of the mix's kernels. If any job is not a kernel, the list is empty, meaning all.
Names families_in(const Comparison& comparison) {
  Names families;
  for (std::size_t job = 0; job < comparison.mix.jobs.size(); ++job) {
    if (comparison.mix.jobs[job].weight == 0) continue;
    if (!comparison.mix.jobs[job].op->is_kernel) return {};
    for (const Trial& trial : comparison.trials) {
      const std::string_view family = trial.runs[job].family;
      if (!family.empty() && !contains(families, family)) families.push_back(family);
    }
  }
  return families;
}

double validated_share(const Mix& mix, const Trial& trial) {
  double seconds = 0;
  for (std::size_t job = 0; job < mix.jobs.size(); ++job)
    seconds += trial.runs[job].validated ? mix.jobs[job].weight * trial.runs[job].seconds : 0;
  return seconds / trial.total.seconds;
}

}  // namespace

std::string times(double value, double other) {
  if (value <= 0 || other <= 0) return {};
  return value < 0.1 * other ? fmt::format("{:.2g}x", value / other)
                             : fmt::format("{:.2f}x", value / other);
}

std::string limiter_shares(const Run& run) {
  constexpr std::size_t kMostNamed = 3;
  constexpr double kWorthNaming = 0.05;
  Amounts<Limiter> left = run.limiters;
  Sentences parts;
  while (parts.size() < kMostNamed && left[left.largest()] > kWorthNaming * run.seconds) {
    const Limiter limiter = left.largest();
    parts.push_back(
        fmt::format("{} {:.0f}%", name(limiter), kPercent * left[limiter] / run.seconds));
    left[limiter] = 0;
  }
  return join(parts);
}

std::string describe_start(const Candidate& candidate) {
  Sentences settings;
  for (const auto& [key, text] : candidate.start.settings)
    settings.push_back(fmt::format("{}={}", key, text));
  return file_label(candidate.platform->name()) + (settings.empty() ? "" : " with ") +
         join(settings);
}

std::string unmodelled_sentence(const Mix& mix) {
  if (mix.unmodelled_calls() == 0) return {};
  const std::string calls = counted(rounded(mix.unmodelled_calls()), "call");
  if (mix.unmodelled_share() == 0) {
    return fmt::format(
        "The totals leave out {} with no model, and the profile gives no time for them.", calls);
  }
  return fmt::format(
      "The totals leave out {} with no model: {}, or {:.1f}% of the profile's time. The whole "
      "profile's speed-up (whole_speedup) takes that share to run no faster.",
      calls, shown_time(mix.unmodelled_seconds()), kPercent * mix.unmodelled_share());
}

std::string sample_sentence(const Sensitivity& ranking) {
  if (ranking.solved == ranking.jobs) return {};
  return fmt::format(
      "The ranking comes from {} of the {} distinct items, chosen by their time. --sample-size "
      "takes more.",
      ranking.solved, ranking.jobs);
}

Sentences comparison_notes(const Comparison& comparison) {
  const Candidate& base = comparison.base().candidate;
  Sentences notes;
  for (const Trial& trial : std::span(comparison.trials).subspan(1)) {
    const Candidate& candidate = trial.candidate;
    if (base.price > 0 && !candidate.has_own_price && trial.total.error.empty() &&
        candidate.platform->name() != base.platform->name()) {
      notes.push_back(fmt::format("{} is costed at the base's price; add ;price= to its --try.",
                                  candidate.name));
    }
    append(notes, batch_notes(comparison, trial));
  }
  append(notes, item_notes(comparison));
  return notes;
}

std::string comparison_evidence(const Comparison& comparison, bool has_sensitivity) {
  Sentences backed;
  bool has_changed_hardware = has_sensitivity;
  for (const Trial& trial : comparison.trials) {
    has_changed_hardware = has_changed_hardware || !trial.candidate.platform->is_stock();
    if (!trial.total.error.empty()) continue;
    if (const double share = validated_share(comparison.mix, trial); share > 0)
      backed.push_back(fmt::format("{:.0f}% on {}", kPercent * share, trial.candidate.name));
  }
  Sentences sentences{
      backed.empty() ? "No measurement backs these times."
                     : "Share of the time in kernels of a measured kind: " + join(backed) + '.'};
  if (has_changed_hardware) sentences.emplace_back("Nothing has measured the changed hardware.");
  if (has_sensitivity || comparison.trials.size() > 1)
    sentences.push_back(speedup_evidence(families_in(comparison)));
  sentences.emplace_back("No measurement backs the energy.");
  return join(sentences, " ");
}

Rows unmodelled_rows(const Mix& mix) {
  std::vector<std::size_t> order;
  for (std::size_t row = 0; row < mix.items.size(); ++row) {
    if (!mix.items[row].job) order.push_back(row);
  }
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t row) { return mix.items[row].profiled_seconds; });
  Rows rows(words_of("item kernel calls profiled_us"));
  for (const std::size_t row : order) {
    const Item& item = mix.items[row];
    rows.add({static_cast<Count>(row + 1), item.kernel, Number{item.weight},
              item.profiled_seconds > 0 ? Cell(microseconds(item.profiled_seconds)) : Cell()});
  }
  return rows;
}

std::vector<std::size_t> longest_items(const Comparison& comparison) {
  const auto found = std::ranges::find_if(
      comparison.trials, [](const Trial& trial) { return trial.total.error.empty(); });
  const Trial& ruler = found != comparison.trials.end() ? *found : comparison.base();
  const std::vector<Item>& items = comparison.mix.items;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < items.size(); ++row) {
    if (items[row].job) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, std::greater(), [&](std::size_t row) {
    return items[row].weight * ruler.runs[*items[row].job].seconds;
  });
  return rows;
}

}  // namespace warpline::comparison
