// How a page of operations opens: its answer, its key figures, and a table of the alternatives.

#include <cmath>
#include <set>

#include "report/html/quantity.hpp"
#include "report/html/sections.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostTimesShown = 6;
constexpr double kWorthAdvising = 1.005;

using Alternatives = std::vector<const Analysis*>;

Limiter main_limiter(const Analysis& analysis) { return analysis.attributed().largest(); }

double main_share(const Analysis& analysis) {
  const Amounts<Limiter> blame = analysis.attributed();
  return blame[blame.largest()] / blame.sum();
}

/// Null if no single change is worth naming.
const HardwareChange* best_change(const Analysis& analysis) {
  const bool helps = !analysis.changes.empty() &&
                     analysis.seconds() / analysis.changes[0].seconds >= kWorthAdvising;
  return helps ? analysis.changes.data() : nullptr;
}

std::string change_words(const HardwareChange& change) {
  return fmt::format("{} {}", change.factor == "2x" ? "doubling" : "halving", change.key);
}

std::string gpu_of(const Analysis& analysis) {
  if (analysis.phase.empty()) return analysis.label;
  return analysis.label.substr(0, analysis.label.rfind(" in "));
}

/// The analyses in groups that do the same work, so that their totals compare.
std::vector<Alternatives> by_work(const Alternatives& analyses) {
  std::vector<std::set<std::string_view>> works;
  std::vector<Alternatives> groups;
  for (const Analysis* analysis : analyses) {
    std::set<std::string_view> work{analysis->phase};
    if (analysis->phase.empty() && analyses.size() > 1) {
      for (const Analysed& one : analysis->operations) work.insert(one.problem);
    }
    const auto place = as_size(std::ranges::find(works, work) - works.begin());
    if (place == works.size()) {
      works.push_back(std::move(work));
      groups.emplace_back();
    }
    groups[place].push_back(analysis);
  }
  return groups;
}

/// What a sentence is about, with its verbs.
struct Subject {
  std::string words;
  std::string_view is = "is";
  std::string_view takes = "takes";
};

Subject subject_of(const Analysis& analysis) {
  if (!analysis.phase.empty()) return {std::string(analysis.phase)};
  if (analysis.is_partial) return {"the modelled part"};
  if (analysis.operations.size() == 1) return {"the operation"};
  return {fmt::format("the {} operations", analysis.operations.size()), "are", "take"};
}

/// "on h100", or "on h100 with dram.bandwidth 6.7 TB/s".
std::string setting_of(const Analysis& analysis) {
  std::string place = "on " + gpu_of(analysis);
  if (!analysis.before) return place;
  const Sentences changes = hardware_changes(analysis.platform());
  if (changes.size() != 1) return fmt::format("{} with {} changes", place, changes.size());
  return place + ' ' + changes.front().substr(0, changes.front().rfind(", and not "));
}

/// A clause that gives one GPU's time, with its speed-up or its main limiter.
std::string clause_on(const Analysis& analysis) {
  const auto [subject, is, takes] = subject_of(analysis);
  const std::string time = shown_time(analysis.seconds());
  if (analysis.before) {
    return fmt::format("{} {} {:.2f}x as fast, at {}", subject, is,
                       analysis.before->seconds() / analysis.seconds(), time);
  }
  return fmt::format("{} {} {}, limited mainly by {}", subject, takes, time,
                     in_words(main_limiter(analysis)));
}

/// Compares the fastest GPU with the first one listed, or with the runner-up if the first wins.
std::string clause_on(Alternatives rivals) {
  const Analysis* first = rivals.front();
  std::ranges::stable_sort(rivals, {}, &Analysis::seconds);
  const Analysis& best = *rivals.front();
  const Analysis& other = &best == first ? *rivals[1] : *first;
  const Subject subject = subject_of(best);
  return fmt::format("{} {} fastest on {} ({}), {:.2f}x as fast as on {}", subject.words,
                     subject.is, gpu_of(best), shown_time(best.seconds()),
                     other.seconds() / best.seconds(), gpu_of(other));
}

std::string answer_of(const std::vector<Alternatives>& groups) {
  constexpr std::size_t kMostClauses = 3;
  Sentences clauses;
  std::string setting;
  for (const Alternatives& group : std::span(groups).first(std::min(groups.size(), kMostClauses))) {
    if (group.size() > 1) {
      clauses.push_back(clause_on(group));
      continue;
    }
    const std::string own = setting_of(*group.front());
    clauses.push_back(own == setting ? clause_on(*group.front())
                                     : fmt::format("{}, {}", own, clause_on(*group.front())));
    setting = own;
  }
  if (groups.size() > kMostClauses) clauses.emplace_back("the table has the rest");
  std::string text = join(clauses, "; ");
  return text.replace(0, 1, capitalised(text.substr(0, 1))) + '.';
}

KeyFigure limiter_figure(std::string title, const Analysis& analysis) {
  return {std::move(title), std::string(label(main_limiter(analysis))),
          fmt::format("for {:.0f}% of the time", kPercent * main_share(analysis))};
}

std::string time_detail(const Analysis& analysis) {
  if (analysis.operations.size() > 1) return counted(std::ssize(analysis.operations), "operation");
  const Analysed& one = analysis.operations.front();
  if (one.roofline.flop == 0) return {};
  return shown(one.roofline.flop / one.estimate.seconds / kTera) + " TFLOP/s";
}

std::vector<KeyFigure> figures_of(const Analysis& analysis) {
  const double seconds = analysis.seconds();
  if (const Analysis* before = analysis.before.get()) {
    return {
        {"Speed-up", fmt::format("{:.2f}x", before->seconds() / seconds)},
        {"Before", shown_time(before->seconds()), "limited by " + in_words(main_limiter(*before))},
        {"After", shown_time(seconds), "limited by " + in_words(main_limiter(analysis))}};
  }
  const double datasheet = datasheet_seconds(analysis);
  std::vector<KeyFigure> figures{
      {"Time", shown_time(seconds), time_detail(analysis)},
      {"Of the datasheet's speed", fmt::format("{:.0f}%", kPercent * datasheet / seconds),
       "which would take " + shown_time(datasheet)},
      limiter_figure("Main limit", analysis)};
  if (const HardwareChange* change = best_change(analysis)) {
    figures.push_back({"Best hardware change", fmt::format("{:.2f}x", seconds / change->seconds),
                       "by " + change_words(*change)});
  }
  return figures;
}

std::vector<KeyFigure> figures_of(const std::vector<Alternatives>& groups) {
  std::vector<KeyFigure> figures;
  for (const Alternatives& group : groups) {
    for (const Analysis* analysis : group) {
      const Analysis* base = group.size() > 1 ? group.front() : analysis->before.get();
      figures.push_back(
          {analysis->label, shown_time(analysis->seconds()),
           base == nullptr || base == analysis
               ? "limited by " + in_words(main_limiter(*analysis))
               : fmt::format("{:.2f}x as fast as {}", base->seconds() / analysis->seconds(),
                             group.size() > 1 ? gpu_of(*base) : "before")});
    }
  }
  figures.resize(std::min(figures.size(), kMostTimesShown));
  return figures;
}

void add_alternatives_table(Page& page, const std::vector<Alternatives>& groups) {
  Rows rows(words_of(
      "gpu time_us speedup datasheet_speed_reached_pct main_limit its_share_pct best_change "
      "its_speedup"));
  for (const Alternatives& group : groups) {
    for (const Analysis* analysis : group) {
      const double seconds = analysis->seconds();
      const HardwareChange* change = best_change(*analysis);
      rows.add({analysis->label + (analysis->before ? ", changed" : ""), microseconds(seconds),
                group.size() > 1 ? Cell(ratio(group.front()->seconds() / seconds)) : Cell(),
                percent(datasheet_seconds(*analysis) / seconds), label(main_limiter(*analysis)),
                percent(main_share(*analysis)), change != nullptr ? change_words(*change) : "",
                change != nullptr ? Cell(ratio(seconds / change->seconds)) : Cell()});
    }
  }
  page.add_table("At a glance",
                 "The best change is to the one hardware value that would help most, if it were "
                 "twice as good.",
                 shared(std::move(rows)));
  page.sections.back().leads = true;
}

/// All the analyses. One with changed hardware is preceded by its baseline.
Alternatives with_befores(std::span<const Analysis> analyses) {
  Alternatives all;
  for (const Analysis& analysis : analyses) {
    if (analysis.before) all.push_back(analysis.before.get());
    all.push_back(&analysis);
  }
  return all;
}

Alternatives pointers_to(std::span<const Analysis> analyses) {
  Alternatives all;
  all.reserve(analyses.size());
  for (const Analysis& analysis : analyses) all.push_back(&analysis);
  return all;
}

}  // namespace

double datasheet_seconds(const Analysis& analysis) {
  double seconds = 0;
  for (const Analysed& one : analysis.operations) seconds += one.calls * one.roofline.seconds();
  return seconds;
}

std::string in_words(Limiter limiter) {
  const std::string_view words = label(limiter);
  const bool takes_the =
      std::ranges::any_of(Names{"cores", "slots", "pipe", "file", "port", "network", "limit"},
                          [&](std::string_view noun) { return words.ends_with(noun); });
  return fmt::format("{}{}", takes_the ? "the " : "", words);
}

std::string advice_sentence(const Analysis& analysis) {
  const HardwareChange* best = best_change(analysis);
  if (best == nullptr) return "No single change to the hardware gains even half a percent.";
  const double before = analysis.seconds();
  const auto words = [&](const HardwareChange& change) {
    return fmt::format("{} ({:.2f}x as fast)", change_words(change), before / change.seconds);
  };
  const std::vector<HardwareChange>& changes = analysis.changes;
  const bool has_second = changes.size() > 1 && before / changes[1].seconds >= kWorthAdvising;
  return fmt::format("What would help most is {}{}.", words(*best),
                     has_second ? ", and then " + words(changes[1]) : "");
}

bool do_like_work(std::span<const Analysis> analyses) {
  return by_work(pointers_to(analyses)).front().size() > 1;
}

void add_opening(Page& page, std::span<const Analysis> analyses) {
  const std::vector<Alternatives> groups = by_work(pointers_to(analyses));
  if (page.answer.empty()) page.answer = answer_of(groups);
  if (page.figures.empty())
    page.figures = analyses.size() == 1 ? figures_of(analyses.front()) : figures_of(groups);
  if (const Alternatives all = with_befores(analyses); all.size() > 1)
    add_alternatives_table(page, by_work(all));
}

}  // namespace warpline
