#include "validation/import/trace_groups.hpp"

#include <set>

#include <fmt/format.h>

#include "validation/import/kernel_names.hpp"
#include "validation/import/trace_twins.hpp"
#include "workloads/traced_choice.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostNamesInGroup = 8;
constexpr Count kMostPlaces = UINT8_MAX;

using KernelIterator = std::deque<KernelEvent>::iterator;

std::string_view fact_in(const Facts& facts, std::string_view name) {
  const auto found = std::ranges::find(facts, name, &Assignment::name);
  return found == facts.end() ? std::string_view() : found->text;
}

class KernelGrouper {
 public:
  KernelGrouper(TraceLinks& links, const TracePools& pools) : links_(links), pools_(pools) {}

  Recording group() {
    // Each launch of a captured graph is a call of its own.
    const auto call_of = [](const KernelEvent& kernel) {
      return std::tuple(kernel.owner, kernel.origin,
                        kernel.origin == Origin::captured ? kernel.correlation : 0);
    };
    std::ranges::sort(links_.kernels, {}, [&](const KernelEvent& kernel) {
      return std::tuple(call_of(kernel), kernel.start_us, kernel.kind);
    });
    for (auto first = links_.kernels.begin(); first != links_.kernels.end();) {
      const auto last = std::find_if(first, links_.kernels.end(), [&](const KernelEvent& kernel) {
        return call_of(kernel) != call_of(*first);
      });
      add_call(first, last);
      first = last;
    }
    if (has_orphans_) add_orphans();
    return finish();
  }

 private:
  struct Group {
    KernelGroup kernels;
    double first_us = std::numeric_limits<double>::infinity();

    [[nodiscard]] bool is_case() const { return !fact_in(kernels.facts, "op").empty(); }
  };

  /// All that a group depends on.
  struct Source {
    Id kind = kNoId;     ///< of the operator
    Count per_call = 0;  ///< 0 for a kernel that stands alone
    Count earlier_gemms = 0;
    Origin origin = Origin::launched;
    std::string_view device;
    std::vector<Id> names;

    auto operator<=>(const Source&) const = default;
  };

  [[nodiscard]] Source source_of(const KernelEvent& kernel) const {
    return {.kind = kernel.owner == kNoId ? kNoId : links_.operators[kernel.owner].kind,
            .origin = kernel.origin,
            .device = pools_.streams[kernel.stream].device_name,
            .names = {kernel.kind}};
  }

  void add(Id group, const KernelIterator& first, const KernelIterator& last) {
    double microseconds = 0;
    for (auto kernel = first; kernel != last; ++kernel) {
      microseconds += kernel->duration_us;
      kernel->group = group;
      kernel->place = static_cast<std::uint8_t>(std::min<Count>(kernel - first, kMostPlaces));
    }
    groups_[group].kernels.add_call(microseconds * kMicro);
    groups_[group].first_us = std::min(groups_[group].first_us, first->start_us);
  }

  void add_call(const KernelIterator& first, const KernelIterator& last) {
    Source whole = source_of(*first);
    const bool is_orphan = whole.kind == kNoId || whole.origin == Origin::graph;
    if (!is_orphan) {
      whole.per_call = last - first;
      for (auto kernel = first; kernel != last; ++kernel) {
        if (whole.names.size() < kMostNamesInGroup && !contains(whole.names, kernel->kind))
          whole.names.push_back(kernel->kind);
      }
      if (const Id group = group_of(whole); group != kNoId) return add(group, first, last);
    }
    const bool counts_gemms = !is_orphan &&
                              pools_.operators[whole.kind].role >= torch::OperatorRole::function &&
                              pools_.operators[whole.kind].role != torch::OperatorRole::foreign;
    Count gemms = 0;
    for (auto kernel = first; kernel != last; ++kernel) {
      Source alone = source_of(*kernel);
      alone.earlier_gemms = gemms;
      if (counts_gemms && is_gemm_kernel(lowercase(pools_.kernels[kernel->kind].kernel.name)))
        ++gemms;
      const Id group = group_of(alone);
      if (is_orphan && !groups_[group].is_case()) {
        has_orphans_ = true;
      } else {
        add(group, kernel, kernel + 1);
      }
    }
  }

  /// An orphan is a kernel with no operator and no case. If the twins of consecutive orphans form
  /// one whole call that has a case, the orphans become a call with the same case.
  void add_orphans() {
    sort_by_stream(links_.kernels);
    const std::vector<std::optional<KernelRole>> roles = roles_of_twins(links_.kernels);
    std::size_t next = 0;
    for (auto kernel = links_.kernels.begin(); kernel != links_.kernels.end();) {
      if (kernel->group != kNoId) {
        ++kernel;
        continue;
      }
      const Id twins = roles[next] ? roles[next]->group : kNoId;
      const Count size = twins == kNoId ? 0 : groups_[twins].kernels.launches_per_call;
      bool is_call = size > 0 && size < kMostPlaces && groups_[twins].is_case() &&
                     size <= links_.kernels.end() - kernel;
      for (Count i = 0; is_call && i < size; ++i) {
        is_call = kernel[i].group == kNoId &&
                  roles[next + as_size(i)] == KernelRole{twins, static_cast<std::uint8_t>(i)};
      }
      const Count taken = is_call ? size : 1;
      add(is_call ? twin_of(twins) : group_of(source_of(*kernel)), kernel, kernel + taken);
      kernel += taken;
      next += as_size(taken);
    }
  }

  Id twin_of(Id group) {
    const auto [known, is_new] = twins_.try_emplace(group);
    if (!is_new) return known->second;
    const KernelGroup& like = groups_[group].kernels;
    KernelGroup twin{.name = like.name,
                     .facts = like.facts,
                     .launches_per_call = like.launches_per_call,
                     .device = like.device};
    std::erase_if(twin.facts, [](const Assignment& cell) {
      return cell.name == "operator" || cell.name == "case_from";
    });
    twin.facts.push_back({"case_from", "twins"});
    return known->second = place_of(std::move(twin));
  }

  [[nodiscard]] Facts case_for(const Source& source) {
    static const OperatorKind nameless;
    const bool has_operator = source.kind != kNoId && source.origin != Origin::graph;
    const OperatorKind& kind = has_operator ? pools_.operators[source.kind] : nameless;
    const KernelKind& first = pools_.kernels[source.names.front()];
    if (source.per_call == 0 && !first.collective.empty()) return first.collective;
    if (source.per_call == 0 && !kind.collective.empty() && torch::has(first.kernel.name, "nccl"))
      return kind.collective;
    std::vector<const torch::TracedKernel*> kernels;
    kernels.reserve(source.names.size());
    for (const Id name : source.names) kernels.push_back(&pools_.kernels[name].kernel);
    const torch::Call call(kind.name,
                           (kind.forward == kNoId ? kind : pools_.operators[kind.forward]).inputs,
                           std::move(kernels), std::max<Count>(source.per_call, 1));
    if (source.per_call == 0) return torch::case_of_kernel(call, source.earlier_gemms);
    Facts facts =
        call.inputs.sizes.empty() || !first.collective.empty() ? Facts() : torch::case_of(call);
    if (!facts.empty() && torch::lacks_values(call)) lacks_values_ = kind.name;
    return facts;
  }

  /// kNoId for a whole call that has no case.
  Id group_of(const Source& source) {
    if (const auto known = sources_.find(source); known != sources_.end()) return known->second;
    check_group_count(sources_.size() / 2);  // a call with no case has two entries
    Facts facts = case_for(source);
    if (facts.empty() && source.per_call > 0) return sources_[source] = kNoId;
    // Records the GPU that the library chose this kernel for, since it would choose differently on
    // another architecture.
    const std::string gpu(gpu_shelf().builtin_name(source.device));
    const bool is_chosen = !fact_in(facts, "tile_m").empty() ||
                           fact_in(facts, "impl") == "cublas_sm80" ||
                           fact_in(facts, "op") == "attention";
    if (is_chosen) facts.push_back({std::string(kChosenOn), gpu.empty() ? "another" : gpu});
    if (!facts.empty() && source.origin == Origin::captured)
      facts.push_back({"case_from", "capture"});
    if (source.kind != kNoId) facts.push_back({"operator", pools_.operators[source.kind].name});
    Names names;
    for (const Id name : source.names) names.emplace_back(pools_.kernels[name].kernel.name);
    if (names.size() == 1)
      facts.push_back(
          {"grid", torch::extents_text(pools_.kernels[source.names.front()].kernel.grid)});
    return sources_[source] = place_of({.name = join(names, " + "),
                                        .facts = std::move(facts),
                                        .launches_per_call = std::max<Count>(source.per_call, 1),
                                        .device = std::string(source.device)});
  }

  /// Calls that differ only in what no case reads, such as a scalar's value, share a group.
  Id place_of(KernelGroup group) {
    std::string text = fmt::format("{}\n{}\n{}", group.name, group.device, group.launches_per_call);
    for (const Assignment& cell : group.facts) text += fmt::format("\n{}={}", cell.name, cell.text);
    const auto [known, is_new] =
        places_.try_emplace(std::move(text), static_cast<Id>(groups_.size()));
    if (is_new) groups_.push_back({std::move(group)});
    check_group_count(groups_.size());
    return known->second;
  }

  void warn_of_origins(std::vector<std::string>& warnings) const {
    Count unlaunched = 0;
    Count in_graphs = 0;
    std::array<Count, 2> inferred{};  // of the two above
    for (const KernelEvent& kernel : links_.kernels) {
      if (kernel.origin == Origin::launched) continue;
      const bool is_graphs = kernel.origin != Origin::unlaunched;
      ++(is_graphs ? in_graphs : unlaunched);
      if (groups_[kernel.group].is_case()) ++inferred[is_graphs ? 1 : 0];
    }
    const bool has_launches = std::ranges::any_of(
        links_.calls, [](const CallEvent& call) { return call.kind <= CallKind::graph_launch; });
    if (unlaunched > 0 && has_launches) {
      warnings.push_back(counted(unlaunched, "kernel") +
                         " with no launch in the trace are counted, and belong to no operator");
      if (inferred[0] > 0)
        warnings.back() += fmt::format(
            "; {} of them take the cases of identical kernels elsewhere in it", inferred[0]);
    }
    if (in_graphs == 0) return;
    warnings.push_back(counted(in_graphs, "kernel") +
                       " came from cudaGraphLaunch, which records no shapes");
    if (inferred[1] > 0)
      warnings.back() += fmt::format(
          "; {} of them take the cases of the graph's capture, or of identical kernels outside it",
          inferred[1]);
    if (inferred[1] < in_graphs)
      warnings.back() +=
          "; a profile without CUDA graphs has the shapes, as has one that includes the capture";
  }

  Recording finish() {
    Recording recording;
    if (!lacks_values_.empty()) {
      recording.warnings.push_back(
          "the trace has no Concrete Inputs for " + lacks_values_ +
          ", so its cases take no causal mask, window, dropout or block scales; if they had any, "
          "attach cases with --cases");
    }
    warn_of_origins(recording.warnings);
    std::vector<Id> order;
    for (Id id = 0; id < groups_.size(); ++id) {
      if (groups_[id].kernels.launches > 0) order.push_back(id);
    }
    std::ranges::stable_sort(order, {}, [&](Id id) { return groups_[id].first_us; });
    std::vector<Id> rows(groups_.size());
    std::set<std::string> assumptions;
    for (const Id id : order) {
      rows[id] = static_cast<Id>(recording.groups.size());
      const Facts& facts = recording.groups.emplace_back(std::move(groups_[id].kernels)).facts;
      const std::string_view assumed = fact_in(facts, torch::kAssumed);
      if (!assumed.empty())
        assumptions.insert(
            fmt::format("some cases of {} assume {}", fact_in(facts, "op"), assumed));
    }
    recording.warnings.insert(recording.warnings.end(), assumptions.begin(), assumptions.end());
    for (KernelEvent& kernel : links_.kernels) kernel.group = rows[kernel.group];
    return recording;
  }

  TraceLinks& links_;
  const TracePools& pools_;
  std::vector<Group> groups_;
  std::map<Source, Id> sources_;
  std::unordered_map<std::string, Id> places_;  ///< by all that a group's row says
  std::map<Id, Id> twins_;
  bool has_orphans_ = false;  ///< kernels with neither an operator nor a case of their own
  std::string lacks_values_;  ///< an operator whose argument values are missing
};

}  // namespace

Recording group_kernels(TraceLinks& links, const TracePools& pools) {
  return KernelGrouper(links, pools).group();
}

}  // namespace warpline
