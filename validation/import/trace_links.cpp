#include "validation/import/trace_links.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <vector>

#include "base/error.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostEvents = 50'000'000;
/// Real operators nest a dozen deep. This keeps the work linear on any file.
constexpr int kMostAncestors = 64;

using Operators = std::deque<OperatorEvent>;

/// Sorts operators by thread and start, outer ones first, and sets each one's parent.
void nest(Operators& operators) {
  std::ranges::sort(operators, {}, [](const OperatorEvent& event) {
    return std::tuple(event.thread, event.start_us, -event.end_us, event.external_id);
  });
  for (Id id = 1; id < operators.size(); ++id) {
    OperatorEvent& event = operators[id];
    Id parent = operators[id - 1].thread == event.thread ? id - 1 : kNoId;
    const double middle = std::midpoint(event.start_us, event.end_us);  // the ends are rounded
    while (parent != kNoId && operators[parent].end_us < middle) parent = operators[parent].parent;
    event.parent = parent;
  }
}

/// The innermost `wanted` operator among `id` and its ancestors.
template <class Predicate>
Id climb(const Operators& operators, Id id, Predicate wanted) {
  for (int step = 0; step < kMostAncestors && id != kNoId; ++step, id = operators[id].parent) {
    if (wanted(operators[id])) return id;
  }
  return kNoId;
}

Id innermost_around(const Operators& operators, const CallEvent& launch) {
  const double time = launch.start_us + launch.duration_us / 2;
  const auto after = std::ranges::upper_bound(
      operators, std::pair(launch.thread, time), {},
      [](const OperatorEvent& event) { return std::pair(event.thread, event.start_us); });
  if (after == operators.begin() || after[-1].thread != launch.thread) return kNoId;
  return climb(operators, static_cast<Id>(after - operators.begin() - 1),
               [&](const OperatorEvent& event) { return event.end_us >= time; });
}

/// The operator that gets a kernel which `inner` launches.
Id owner_around(const Operators& operators, Id inner) {
  const Id owner = climb(operators, inner, [](const OperatorEvent& event) {
    return event.ownership != Ownership::yields;
  });
  const bool is_taken = owner != kNoId && operators[owner].ownership == Ownership::takes;
  return is_taken ? owner : inner;
}

std::pair<Count, double> order_of(const CallEvent& call) {
  return {call.correlation, call.start_us};
}

/// Finds operators by their external ids. Most traces never need it, so it is made on first use.
class ExternalIds {
 public:
  explicit ExternalIds(const Operators& operators) : operators_(operators) {}

  Id find(Id external_id) {
    const auto id_of = [&](Id id) { return static_cast<Id>(operators_[id].external_id); };
    if (order_.empty()) {
      order_.resize(operators_.size());
      std::iota(order_.begin(), order_.end(), 0);
      std::ranges::sort(order_, {}, id_of);
    }
    const auto found = std::ranges::lower_bound(order_, external_id, {}, id_of);
    return found != order_.end() && id_of(*found) == external_id ? *found : kNoId;
  }

 private:
  const Operators& operators_;
  std::vector<Id> order_;
};

/// A graph capture shows as consecutive launch calls that start no kernel. Returns the operators
/// that own each capture's launches, keyed by the number of launches. If captures of one length
/// differ in their operators, that length gets an empty list.
std::map<std::size_t, std::vector<Id>> captures_in(const TraceLinks& links) {
  std::vector<Count> started;
  started.reserve(links.kernels.size());
  for (const KernelEvent& kernel : links.kernels) started.push_back(kernel.correlation);
  std::ranges::sort(started);
  const auto kind_of = [&](Id owner) {
    return owner == kNoId ? kNoId : links.operators[owner].kind;
  };
  std::map<std::size_t, std::vector<Id>> captures;
  std::vector<Id> run;
  const auto end_run = [&] {
    const auto [known, is_new] = captures.try_emplace(run.size(), run);
    if (!is_new && !std::ranges::equal(known->second, run, {}, kind_of, kind_of))
      known->second.clear();
    run.clear();
  };
  for (const CallEvent& call : links.calls) {
    if (call.kind == CallKind::launch && !std::ranges::binary_search(started, call.correlation)) {
      run.push_back(owner_around(links.operators, innermost_around(links.operators, call)));
    } else if (call.kind <= CallKind::capture_mark && !run.empty()) {
      end_run();
    }
  }
  return captures;  // trailing launches are not a capture; the trace just lacks their kernels
}

/// A single-stream graph runs its kernels in capture order. A trace does not link a graph to its
/// capture, so they are matched by length, and only if one capture and one graph have that length.
void give_graphs_their_captures(TraceLinks& links) {
  auto captures = captures_in(links);
  if (captures.empty()) return;
  std::map<Count, std::vector<KernelEvent*>> launches;
  for (KernelEvent& kernel : links.kernels) {
    if (kernel.origin == Origin::graph) launches[kernel.correlation].push_back(&kernel);
  }
  std::map<std::size_t, const std::vector<KernelEvent*>*> first_of_length;
  for (const auto& [correlation, kernels] : launches) {
    const auto* first = first_of_length.try_emplace(kernels.size(), &kernels).first->second;
    const bool is_one_stream = kernels.front()->stream == kernels.back()->stream;
    if (!is_one_stream ||
        !std::ranges::equal(*first, kernels, {}, &KernelEvent::kind, &KernelEvent::kind))
      captures.erase(kernels.size());
  }
  for (const auto& [correlation, kernels] : launches) {
    const auto capture = captures.find(kernels.size());
    if (capture == captures.end()) continue;
    for (std::size_t i = 0; i < capture->second.size(); ++i) {
      if (capture->second[i] == kNoId) continue;
      kernels[i]->owner = capture->second[i];
      kernels[i]->origin = Origin::captured;
    }
  }
}

}  // namespace

void sort_by_stream(std::deque<KernelEvent>& kernels) {
  const auto order = [](const KernelEvent& kernel) {
    return std::tuple(kernel.stream, kernel.start_us, kernel.correlation);
  };
  if (!std::ranges::is_sorted(kernels, {}, order)) std::ranges::sort(kernels, {}, order);
}

void TraceLinks::check_size() const {
  if (operators.size() + calls.size() + kernels.size() + transfers.size() + syncs.size() >
      kMostEvents)
    throw InputError("it has over 50 million kernels, launches and operators, which is the limit");
}

/// With programmatic dependent launch, a kernel may start before the previous one ends, and a short
/// one may even end first. But no kernel outlasts two later ones, or outlasts one by a millisecond.
std::vector<KernelEvent> TraceLinks::drop_impossible(const std::vector<bool>& is_known) {
  constexpr double kRoundingUs = 2;
  constexpr double kLongestOverhangUs = 1000;
  sort_by_stream(kernels);
  std::vector<KernelEvent> dropped;
  const auto outlasts = [&](std::size_t place, std::size_t ahead, double margin_us) {
    if (place + ahead >= kernels.size()) return false;
    const KernelEvent& kernel = kernels[place];
    const KernelEvent& next = kernels[place + ahead];
    // A graph's parallel branches may be reported on one stream.
    const bool is_apart = next.correlation != kernel.correlation || kernel.correlation < 0;
    return next.stream == kernel.stream && is_apart && next.end_us() + margin_us < kernel.end_us();
  };
  std::size_t kept = 0;
  for (std::size_t place = 0; place < kernels.size(); ++place) {
    const bool is_impossible =
        is_known[kernels[place].stream] &&
        (outlasts(place, 1, kLongestOverhangUs) || outlasts(place, 2, kRoundingUs));
    (is_impossible ? dropped.emplace_back() : kernels[kept++]) = kernels[place];
  }
  kernels.resize(kept);
  return dropped;
}

/// Merged traces repeat correlation ids, so the time picks among the calls.
const CallEvent* TraceLinks::call_of(Count correlation, double time_us) const {
  if (correlation < 0) return nullptr;
  const auto after = std::ranges::upper_bound(calls, std::pair(correlation, time_us), {}, order_of);
  if (after != calls.begin() && after[-1].correlation == correlation) return &after[-1];
  return after != calls.end() && after->correlation == correlation ? &*after : nullptr;
}

void TraceLinks::link() {
  nest(operators);
  if (!std::ranges::is_sorted(calls, {}, order_of)) std::ranges::sort(calls, {}, order_of);
  const bool has_launches = std::ranges::any_of(
      calls, [](const CallEvent& call) { return call.kind <= CallKind::graph_launch; });
  ExternalIds external_ids(operators);
  bool has_graphs = false;
  for (KernelEvent& kernel : kernels) {
    const CallEvent* launch = call_of(kernel.correlation, kernel.start_us);
    if (launch != nullptr && launch->kind > CallKind::graph_launch) launch = nullptr;
    Id inner = launch == nullptr ? kNoId : innermost_around(operators, *launch);
    // Older traces give a kernel its correlation as its external id, which is not its operator's.
    if (inner == kNoId && kernel.external_id > 0 &&
        (kernel.external_id != kernel.correlation || !has_launches))
      inner = external_ids.find(kernel.external_id);
    kernel.owner = owner_around(operators, inner);
    if (launch == nullptr && inner == kNoId) kernel.origin = Origin::unlaunched;
    if (launch != nullptr && launch->kind == CallKind::graph_launch) kernel.origin = Origin::graph;
    has_graphs = has_graphs || kernel.origin == Origin::graph;
  }
  if (has_graphs) give_graphs_their_captures(*this);
}

}  // namespace warpline
