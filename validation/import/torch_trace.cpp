// A PyTorch profiler trace's kernels, each with the operator that launched it.
#include <unordered_map>

#include <fmt/format.h>

#include "validation/import/profile_file.hpp"
#include "validation/import/torch_operators.hpp"
#include "validation/import/trace_links.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostNameBytes = 256 * kMebibyte;
constexpr std::size_t kMostNamesInGroup = 8;

/// Things that many events have in common, each kept once.
template <class Item>
class Pool {
 public:
  template <class Make>
  Id id_of(const std::string& key, Make make) {
    const auto [known, is_new] = ids_.try_emplace(key, static_cast<Id>(items_.size()));
    if (!is_new) return known->second;
    bytes_ += 2 * key.size() + sizeof(Item);
    if (bytes_ > kMostNameBytes)
      throw InputError("its distinct names are over the limit of 256 MiB");
    items_.push_back(make());
    return known->second;
  }
  const Item& operator[](Id id) const { return items_[id]; }

 private:
  std::unordered_map<std::string, Id> ids_;
  std::vector<Item> items_;
  std::size_t bytes_ = 0;
};

struct OperatorKind {
  std::string name;
  OperatorInputs inputs;
};

struct KernelKind {
  std::string name;
  std::string grid;
  Facts collective;
};

class TraceReader {
 public:
  Recording read(Source& source) {
    summary_ = read_trace_events(source, [&](const TraceEvent& event) { take(event); });
    if (links_.kernels.empty() && untimed_ > 0)
      throw InputError(fmt::format("the kernel '{:.60}' has no usable duration", first_untimed_));
    if (links_.kernels.empty()) {
      throw InputError(
          "the trace has no GPU kernels; record it with ProfilerActivity.CUDA among its "
          "activities");
    }
    links_.link();
    for (auto first = links_.kernels.cbegin(); first != links_.kernels.cend();) {
      const auto last = std::find_if(first, links_.kernels.cend(), [&](const KernelEvent& kernel) {
        return kernel.owner != first->owner;
      });
      add_call(first, last);
      first = last;
    }
    return finish();
  }

 private:
  using KernelIterator = std::deque<KernelEvent>::const_iterator;

  void take(const TraceEvent& event) {
    if (event.phase != "X") return;
    const double duration = event.duration_us.value_or(0);
    const std::string& category = event.category;
    if (category == "kernel") {
      take_kernel(event);
    } else if (category == "cpu_op" || category == "operator") {
      const OperatorRole role = role_of(event.name);
      if (role == OperatorRole::product)
        (event.inputs.sizes.empty() ? lacks_shapes_ : has_shapes_) = true;
      links_.operators.push_back({event.start_us, event.start_us + duration, event.external_id,
                                  thread_of(event), operator_kind(event, role),
                                  role == OperatorRole::product});
    } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "runtime") {
      if (event.name.find("Launch") == std::string::npos) return;
      links_.launches.push_back(
          {event.correlation, event.start_us, static_cast<float>(duration), thread_of(event)});
    }
    links_.check_size();
  }

  void take_kernel(const TraceEvent& event) {
    const double duration = event.duration_us.value_or(-1);
    if (duration < 0 || duration > 1e15) {
      if (untimed_++ == 0) first_untimed_ = event.name;
      return;
    }
    links_.kernels.push_back({event.start_us, duration, event.correlation, event.external_id,
                              kernel_kind(event), static_cast<Id>(event.device)});
  }

  /// If the kernel's device number is unknown, gives the trace's only GPU model, or else nothing.
  [[nodiscard]] std::string_view device_of(const KernelEvent& kernel) const {
    const auto& devices = summary_.devices;
    if (const auto found = devices.find(kernel.device); found != devices.end())
      return found->second;
    if (devices.empty()) return {};
    const std::string& first = devices.begin()->second;
    const auto is_alike = [&](const auto& device) { return device.second == first; };
    return std::ranges::all_of(devices, is_alike) ? std::string_view(first) : "";
  }

  Id thread_of(const TraceEvent& event) {
    return threads_.id_of(event.process + ' ' + event.thread, [] { return 0; });
  }

  Id operator_kind(const TraceEvent& event, OperatorRole role) {
    if (role == OperatorRole::unknown)
      return operators_.id_of(event.name, [&] { return OperatorKind{event.name}; });
    OperatorInputs inputs = event.inputs;
    if (role == OperatorRole::elementwise) inputs.values.clear();
    std::string key =
        fmt::format("{}\n{}\n{}", event.name, join(inputs.types), join(inputs.values));
    for (const Counts& sizes : inputs.sizes) key += fmt::format("\n{}", fmt::join(sizes, " "));
    return operators_.id_of(key, [&] { return OperatorKind{event.name, std::move(inputs)}; });
  }

  Id kernel_kind(const TraceEvent& event) {
    const std::string grid = fmt::format("{}", fmt::join(event.grid, "x"));
    const auto& [name, type, elements, ranks] = event.collective;
    return kernels_.id_of(
        fmt::format("{} {} {} {} {} {}", grid, name, type, elements, ranks, event.name), [&] {
          return KernelKind{event.name, grid, case_of(event.collective)};
        });
  }

  /// The kernels of one operator's call are one case, or else each stands alone.
  void add_call(const KernelIterator& first, const KernelIterator& last) {
    const Id kind = first->owner == kNoId ? kNoId : links_.operators[first->owner].kind;
    if (kind != kNoId && !operators_[kind].inputs.sizes.empty()) {
      std::vector<Id> names;
      double microseconds = 0;
      for (auto kernel = first; kernel != last; ++kernel) {
        if (names.size() < kMostNamesInGroup && !contains(names, kernel->kind))
          names.push_back(kernel->kind);
        microseconds += kernel->duration_us;
      }
      if (Group& group = group_of(kind, names, last - first, device_of(*first)); group.is_case)
        return group.add(microseconds, first->start_us);
    }
    for (auto kernel = first; kernel != last; ++kernel)
      group_of(kind, {kernel->kind}, 0, device_of(*kernel))
          .add(kernel->duration_us, kernel->start_us);
  }

  struct Group {
    KernelGroup kernels;
    bool is_case = false;
    double first_us = std::numeric_limits<double>::infinity();

    void add(double duration_us, double start_us) {
      kernels.add_call(duration_us * kMicro);
      first_us = std::min(first_us, start_us);
    }
  };

  /// `per_call` is 0 for a kernel that stands alone.
  Group& group_of(Id kind, const std::vector<Id>& names, Count per_call, std::string_view device) {
    const auto [known, is_new] = groups_.try_emplace({kind, per_call, names, device});
    Group& group = known->second;
    if (!is_new) return group;
    check_group_count(groups_.size());
    Names texts;
    for (const Id name : names) texts.emplace_back(kernels_[name].name);
    KernelGroup& kernels = group.kernels = {join(texts, " + "), kernels_[names.front()].collective};
    kernels.device = device;
    if (per_call > 0) {
      kernels.facts = case_of(operators_[kind].name, operators_[kind].inputs, kernels.name);
      kernels.launches_per_call = per_call;
      if (!kernels.facts.empty() && lacks_values(operators_[kind].name, operators_[kind].inputs))
        lacks_values_ = operators_[kind].name;
    }
    group.is_case = !kernels.facts.empty();
    if (kind != kNoId) kernels.facts.push_back({"operator", operators_[kind].name});
    if (names.size() == 1) kernels.facts.push_back({"grid", kernels_[names.front()].grid});
    return group;
  }

  Recording finish() {
    std::vector<Group*> order;
    for (auto& [key, group] : groups_) {
      if (group.kernels.launches > 0) order.push_back(&group);
    }
    std::ranges::stable_sort(order, {}, &Group::first_us);
    Recording recording;
    for (Group* group : order) recording.groups.push_back(std::move(group->kernels));
    const auto warn = [&](const std::string& warning) { recording.warnings.push_back(warning); };
    if (lacks_shapes_ && !has_shapes_)
      warn(
          "the trace has no shapes; record it with record_shapes=True, or attach cases with "
          "--cases");
    if (!lacks_values_.empty())
      warn("the trace has no Concrete Inputs for " + lacks_values_ +
           ", so its cases take no causal mask, window, dropout or block scales; if they had any, "
           "attach cases with --cases");
    if (summary_.repairs > 0)
      warn("repaired " + counted(summary_.repairs, "fault") + " in its JSON");
    if (untimed_ > 0)
      warn(fmt::format("left out {} with no usable duration, such as '{:.60}'",
                       counted(untimed_, "kernel"), first_untimed_));
    if (links_.unlaunched > 0 && !links_.launches.empty())
      warn(counted(links_.unlaunched, "kernel") +
           " with no launch in the trace are counted, and belong to no operator");
    return recording;
  }

  TraceSummary summary_;
  TraceLinks links_;
  Pool<int> threads_;
  Pool<OperatorKind> operators_;
  Pool<KernelKind> kernels_;
  std::map<std::tuple<Id, Count, std::vector<Id>, std::string_view>, Group> groups_;
  bool has_shapes_ = false;
  bool lacks_shapes_ = false;
  std::string lacks_values_;  ///< an operator whose argument values are missing
  Count untimed_ = 0;
  std::string first_untimed_;
};

}  // namespace

Recording read_torch_trace(Source& source) { return TraceReader().read(source); }

}  // namespace warpline
