#include "api/several_gpus.hpp"

#include <fmt/core.h>

#include "studies/wording.hpp"
#include "workloads/platform.hpp"

namespace warpline {
namespace {

template <class Item>
void move_to_end(std::vector<Item>& all, std::vector<Item>& more) {
  std::ranges::move(more, std::back_inserter(all));
}

/// Merges an overlaid exhibit into an earlier GPU's exhibit of that title. Returns whether it did.
bool overlay(std::vector<Exhibit>& earlier, const Exhibit& exhibit) {
  const auto same = std::ranges::find(earlier, exhibit.title, &Exhibit::title);
  if (!exhibit.is_overlaid || same == earlier.end()) return false;
  Rows rows = *same->rows;
  const std::size_t earlier_rows = rows.size();
  for (std::size_t i = 0; i < exhibit.rows->size(); ++i) rows.add((*exhibit.rows)[i]);
  same->rows = shared(std::move(rows));
  if (auto* dots = std::get_if<Dots>(&same->chart)) {
    const Dots& more = std::get<Dots>(exhibit.chart);
    if (more.marked_row) dots->more_marked_rows.push_back(earlier_rows + *more.marked_row);
    for (const Guide& guide : more.guides) {
      if (guide.label.empty()) dots->guides.push_back(guide);
    }
  }
  return true;
}

/// One GPU's key figures, of which there is at least one.
struct Standing {
  std::string gpu;
  std::vector<KeyFigure> figures;

  [[nodiscard]] const KeyFigure& headline() const { return figures.front(); }
  [[nodiscard]] double speed() const { return headline().speed; }
};

/// "Step time" gives "step time", and "TPOT" stays.
std::string in_a_sentence(const std::string& label) {
  const std::string lower = lowercase(label);
  return label.size() > 1 && label[1] == lower[1] ? lower[0] + label.substr(1) : label;
}

/// Compares the fastest GPU with the first one listed, or with the runner-up if the first wins.
std::string verdict_of(std::vector<Standing> all) {
  if (!std::ranges::all_of(all, [](const Standing& one) { return one.speed() > 0; })) {
    Sentences each;
    each.reserve(all.size());
    for (const Standing& one : all)
      each.push_back(fmt::format("{} on {}", one.headline().text, one.gpu));
    return fmt::format("The {} is {}.", in_a_sentence(all.front().headline().label),
                       listed_with_and(each));
  }
  const Standing first = all.front();
  std::ranges::stable_sort(all, std::greater(), &Standing::speed);
  const Standing& best = all.front();
  const Standing& other = best.gpu == first.gpu ? all[1] : first;
  return fmt::format("{} is {}{:.2f}x as fast as {}: its {} is {}, against {}.", best.gpu,
                     all.size() > 2 ? "the fastest, " : "", best.speed() / other.speed(), other.gpu,
                     in_a_sentence(best.headline().label), best.headline().text,
                     other.headline().text);
}

/// A row for each GPU, and a column for each key figure.
Exhibit standings_table(const std::vector<Standing>& all) {
  Columns labels;
  for (const Standing& one : all) {
    for (const KeyFigure& key : one.figures) {
      if (!contains(labels, key.label)) labels.push_back(key.label);
    }
  }
  Columns columns{"gpu", "speedup"};
  append(columns, labels);
  Rows rows(columns);
  for (const Standing& one : all) {
    const bool is_ranked = one.speed() > 0 && all.front().speed() > 0;
    Cells cells{one.gpu, is_ranked ? Cell(ratio(one.speed() / all.front().speed())) : Cell()};
    for (const std::string& label : labels) {
      const auto found = std::ranges::find(one.figures, label, &KeyFigure::label);
      cells.push_back(found == one.figures.end() ? Cell() : Cell(found->text));
    }
    rows.add(cells);
  }
  return {.title = "The GPUs compared", .rows = shared(std::move(rows)), .leads = true};
}

/// Fills in the page's answer, key figures and first table with a comparison of the GPUs.
void compare_gpus(const std::vector<Standing>& all, Explanation& out) {
  constexpr std::size_t kMostFigures = 6;
  out.answer = verdict_of(all);
  for (const Standing& one : std::span(all).first(std::min(all.size(), kMostFigures))) {
    out.figures.push_back({fmt::format("{} on {}", one.headline().label, one.gpu),
                           one.headline().text, one.headline().detail});
  }
  out.exhibits.push_back(standings_table(all));
}

/// One page for the answers of several GPUs.
void explain_together(const std::vector<std::pair<std::string, Answer>>& answers,
                      Explanation& out) {
  if (const Answer& only = answers.front().second; answers.size() == 1 && only.explain)
    return only.explain(only.rows, out);
  std::vector<Standing> standings;
  for (const auto& [gpu, answer] : answers) {
    Explanation own{.for_page = out.for_page};
    if (answer.explain) answer.explain(answer.rows, own);
    out.title = own.title;
    std::erase_if(own.exhibits,
                  [&](const Exhibit& exhibit) { return overlay(out.exhibits, exhibit); });
    for (Exhibit& exhibit : own.exhibits) {
      // The GPUs' charts stand together, before their tables.
      exhibit.leads = !std::holds_alternative<std::monostate>(exhibit.chart);
      if (!exhibit.is_overlaid) exhibit.title += ": " + file_label(gpu);
    }
    if (!own.figures.empty()) standings.push_back({file_label(gpu), own.figures});
    if (!own.answer.empty()) {  // one paragraph for each GPU
      own.summary.insert(own.summary.begin(), own.answer);
      own.summary = {join(own.summary, " ")};
    }
    if (!own.passages.empty() && own.passages.front().caption.empty())
      own.passages.front().caption = own.heading;

    move_to_end(out.platforms, own.platforms);
    move_to_end(out.passages, own.passages);
    move_to_end(out.summary, own.summary);
    move_to_end(out.exhibits, own.exhibits);
    move_to_end(out.analyses, own.analyses);
    move_to_end(out.caveats, own.caveats);
  }
  if (standings.size() > 1) compare_gpus(standings, out);
  std::ranges::stable_partition(out.analyses,
                                [first = out.analyses.empty() ? "" : out.analyses.front().phase](
                                    const Analysis& analysis) { return analysis.phase == first; });
}

}  // namespace

Answer on_each_gpu(const RunCommand& run, const Arguments& arguments, const Context& context) {
  const std::string list = arguments.find("hw").value_or("");
  const Names gpus = split(list, ',');
  if (gpus.size() == 1) return run(arguments, context);
  if (gpus.size() > kMostCompared)
    throw InputError(
        fmt::format("hw lists {} GPUs, and at most {} can be compared", gpus.size(), kMostCompared),
        "hw");
  const auto answers = std::make_shared<std::vector<std::pair<std::string, Answer>>>();
  Answer all;
  // One GPU that cannot meet a target does not end a search on the others.
  const bool is_search = arguments.find("max_tpot") || arguments.find("max_ttft");
  Sentences left_out;
  for (const std::string_view gpu : gpus) {
    Arguments own = arguments;
    own.given.push_back({"hw", std::string(gpu)});
    shared_platform(std::string(gpu));  // an unknown GPU is an error, and not one that is left out
    try {
      answers->emplace_back(gpu, run(own, context));
    } catch (const InputError& error) {
      left_out.push_back(fmt::format("{} is left out: {}", gpu, error.what()));
      if (!is_search || left_out.size() == gpus.size()) throw;
      continue;
    }
    const Rows& rows = answers->back().second.rows;
    if (all.rows.empty()) all.rows = Rows(rows.columns());
    const Rows same = rows.select(all.rows.columns());
    for (std::size_t i = 0; i < same.size(); ++i) all.rows.add(same[i]);
  }
  for (const std::string& warning : left_out) context.warn(warning);
  Sentences evidence;
  for (const auto& [gpu, answer] : *answers) {
    if (!answer.evidence.empty())
      evidence.push_back(fmt::format("On {}: {}", file_label(gpu), answer.evidence));
  }
  all.evidence = join(evidence, "\n");
  all.explain = [answers](const Rows&, Explanation& out) { explain_together(*answers, out); };
  all.notes = [answers] {
    Sentences notes;
    for (const auto& [gpu, answer] : *answers) {
      for (const std::string& note : answer.notes())
        notes.push_back(fmt::format("On {}: {}", file_label(gpu), note));
    }
    return notes;
  };
  return all;
}

}  // namespace warpline
