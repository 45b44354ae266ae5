#include "studies/kernel_notes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "workloads/plan/schedule.hpp"

namespace warpline {
namespace {

/// For each category, the share of its time that no other stream hides.
Amounts<Category> exposed_shares(const OperationGraph& graph, const Plan& plan,
                                 const Platform& platform) {
  const bool overlaps = std::ranges::any_of(graph, std::identity(), &Node::stream);
  const Cost cost =
      overlaps ? schedule(Plan{{{graph}}, plan.gpus, plan.conditions}, platform) : Cost();
  Amounts<Category> shares;
  for (const Category category : kEvery<Category>)
    shares[category] =
        cost.alone[category] > 0 ? cost.categories[category] / cost.alone[category] : 1;
  return shares;
}

}  // namespace

std::vector<std::string> kernel_notes(const Plan& plan, double seconds, const Platform& platform) {
  constexpr double kShareThatMatters = 0.05;
  struct Note {
    std::string text;
    std::vector<std::string> operations;
    double share = 0;
  };
  std::vector<Note> notes;
  const auto add = [&](const Node& node, double times) {
    if (!node.is_operation()) return;
    Case item = node.item;
    item.run = plan.conditions;
    const auto [lowered, estimate] = predict(item, platform);
    const Operation& operation = operation_of(item);
    const auto notes_of = operation.passed_on != nullptr ? operation.passed_on : operation.notes;
    for (const std::string& text : notes_of(item, lowered, platform)) {
      const auto same = std::ranges::find(notes, text, &Note::text);
      Note& note = same != notes.end() ? *same : notes.emplace_back(Note{text});
      if (!contains(note.operations, node.name)) note.operations.push_back(node.name);
      note.share += times * estimate.seconds / seconds;
    }
  };
  for (const Segment& segment : plan.segments) {
    OperationGraph graph = segment.graph;
    if (segment.draw) std::ranges::move(segment.draw(0).nodes, std::back_inserter(graph));
    const Amounts<Category> exposed = exposed_shares(graph, plan, platform);
    for (const Node& node : graph)
      add(node, segment.copies * segment.runs * exposed[node.category()]);
  }

  std::ranges::stable_sort(notes, std::greater(), &Note::share);
  std::vector<std::string> texts;
  for (auto& [text, operations, share] : notes) {
    if (share < kShareThatMatters) break;
    const Count others = std::ssize(operations) - 2;
    if (others > 1)
      operations = {operations[0], fmt::format("{} and {} more", operations[1], others)};
    texts.push_back(fmt::format("{} ({:.0f}% of the time): {}", join(operations),
                                kPercent * std::min(share, 1.0), text));
  }
  return texts;
}

std::string gist_of(std::string note) {
  if (const std::size_t start = note.find("): "); start != std::string::npos) note.erase(0, start);
  std::erase_if(note, [](char c) { return c >= '0' && c <= '9'; });
  return note;
}

}  // namespace warpline
