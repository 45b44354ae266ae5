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

/// Adds the exhibit to an earlier GPU's, if it is one that overlays, and returns whether it did.
bool overlay(std::vector<Exhibit>& earlier, const Exhibit& exhibit) {
  const auto same = std::ranges::find(earlier, exhibit.title, &Exhibit::title);
  if (!exhibit.is_overlaid || same == earlier.end()) return false;
  Rows rows = *same->rows;
  for (std::size_t i = 0; i < exhibit.rows->size(); ++i) rows.add((*exhibit.rows)[i]);
  same->rows = shared(std::move(rows));
  if (auto* dots = std::get_if<Dots>(&same->chart)) {
    dots->marked_row.reset();
    for (const Guide& guide : std::get<Dots>(exhibit.chart).guides) {
      if (guide.label.empty()) dots->guides.push_back(guide);
    }
  }
  return true;
}

/// One page for the answers of several GPUs.
void explain_together(const std::vector<std::pair<std::string, Answer>>& answers,
                      Explanation& out) {
  for (const auto& [gpu, answer] : answers) {
    Explanation own{.for_page = out.for_page};
    if (answer.explain) answer.explain(answer.rows, own);
    out.title = own.title;
    std::erase_if(own.exhibits,
                  [&](const Exhibit& exhibit) { return overlay(out.exhibits, exhibit); });
    for (Exhibit& exhibit : own.exhibits) {
      if (!exhibit.is_overlaid) exhibit.title += ": " + file_label(gpu);
    }
    if (!own.passages.empty() && own.passages.front().caption.empty())
      own.passages.front().caption = own.heading;
    own.caveats.push_back(answer.evidence);
    move_to_end(out.platforms, own.platforms);
    move_to_end(out.passages, own.passages);
    move_to_end(out.summary, own.summary);
    move_to_end(out.exhibits, own.exhibits);
    move_to_end(out.analyses, own.analyses);
    move_to_end(out.caveats, own.caveats);
  }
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
        fmt::format("hw lists {} GPUs, and a page compares {} at most", gpus.size(), kMostCompared),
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
