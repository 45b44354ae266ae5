// Reads a PyTorch profiler trace: its kernels, each with the operator that launched it.
#include <fmt/format.h>

#include "validation/import/profile_file.hpp"
#include "validation/import/trace_groups.hpp"
#include "validation/import/trace_step.hpp"

namespace warpline {
namespace {

using torch::OperatorRole;

/// Nothing for a call that neither gives the GPU work nor waits for it.
std::optional<CallKind> call_kind(std::string_view name) {
  using torch::has;
  if (has(name, "GraphLaunch")) return CallKind::graph_launch;
  if (has(name, "Launch"))
    return has(name, "HostFunc") ? std::nullopt : std::optional(CallKind::launch);
  if (has(name, "BeginCapture") || has(name, "EndCapture")) return CallKind::capture_mark;
  if (has(name, "Memcpy") || has(name, "Memset")) return CallKind::transfer;
  if (has(name, "EventRecord")) return CallKind::event_record;
  if (has(name, "StreamWaitEvent")) return CallKind::stream_wait;
  if (has(name, "StreamSynchronize")) return CallKind::stream_sync;
  if (has(name, "EventSynchronize")) return CallKind::event_sync;
  if (has(name, "Synchronize") || name == "cudaFree") return CallKind::device_sync;
  return std::nullopt;
}

/// A GEMM, convolution or attention operator takes the kernels of its inner operators. But a copy
/// that makes an operand contiguous is a case of its own, as is each step of attention's math
/// backend.
Ownership ownership_of(OperatorRole role, std::string_view name, bool has_shapes) {
  using enum OperatorRole;
  if (role == product || role == function || role == backward) return Ownership::takes;
  const bool is_apart =
      role == plain ? !torch::has_any(name, {"conv", "attention"}) : name.starts_with("triton_");
  return is_apart && has_shapes ? Ownership::keeps : Ownership::yields;
}

/// Appends raw bytes, since a pool's keys are never shown.
void append_key(std::string& key, std::span<const Count> numbers) {
  key.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()) += '\n';
}

void append_key(std::string& key, const TracedCollective& collective) {
  if (collective.name.empty()) return;
  key += fmt::format("{} {} {} {} {} {} {} {}", collective.name, collective.type,
                     collective.elements, collective.ranks, collective.rank, collective.members,
                     collective.sent_splits, collective.received_splits);
}

class TraceReader {
 public:
  explicit TraceReader(bool wants_step) : wants_step_(wants_step) {}

  Recording read(Source& source) {
    const TraceSummary summary =
        read_trace_events(source, [&](const TraceEvent& event) { take(event); });
    if (links_.kernels.empty() && untimed_ > 0)
      throw InputError(fmt::format("the kernel '{:.60}' has no usable duration", first_untimed_));
    if (links_.kernels.empty()) {
      throw InputError(
          "the trace has no GPU kernels; record it with ProfilerActivity.CUDA among its "
          "activities");
    }
    std::vector<bool> is_named;
    for (Id id = 0; id < pools_.streams.size(); ++id) {
      pools_.streams[id].device_name = device_name(summary, pools_.streams[id].device);
      is_named.push_back(pools_.streams[id].is_named);
    }
    const std::vector<KernelEvent> impossible = links_.drop_impossible(is_named);
    links_.link();
    Recording recording = group_kernels(links_, pools_);
    const std::vector<std::string> warnings = warnings_of(summary, impossible);
    recording.warnings.insert(recording.warnings.begin(), warnings.begin(), warnings.end());
    if (wants_step_) recording.step = std::make_shared<const RecordedStep>(step());
    return recording;
  }

 private:
  void take(const TraceEvent& event) {
    if (event.phase != "X") return;
    const std::string_view category = event.category;
    if (category == "kernel") {
      take_kernel(event);
    } else if (category == "cpu_op" || category == "operator") {
      take_operator(event);
    } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "runtime") {
      const std::optional<CallKind> kind = call_kind(event.name);
      const double duration = host_duration(event);
      if (kind && (wants_step_ || kind <= CallKind::capture_mark))
        links_.calls.push_back(
            {event.correlation, event.start_us, duration, thread_of(event), *kind});
    } else if (wants_step_) {
      take_for_step(event);
    }
    links_.check_size();
  }

  static std::optional<double> usable_duration(const TraceEvent& event) {
    const double duration = event.duration_us.value_or(-1);
    return duration < 0 || duration > 1e15 ? std::nullopt : std::optional(duration);
  }

  /// A host event's duration. It also extends span_ to cover the event.
  double host_duration(const TraceEvent& event) {
    const double duration = usable_duration(event).value_or(0);
    span_.start_us = std::min(span_.start_us, event.start_us);
    span_.host_end_us = std::max(span_.host_end_us, event.start_us + duration);
    return duration;
  }

  void take_kernel(const TraceEvent& event) {
    const std::optional<double> duration = usable_duration(event);
    if (!duration) {
      if (untimed_++ == 0) first_untimed_ = event.name;
      return;
    }
    links_.kernels.push_back({event.start_us, *duration, event.correlation,
                              static_cast<Id>(std::max<Count>(event.external_id, 0)),
                              kernel_kind(event), stream_of(event, event.stream)});
  }

  void take_operator(const TraceEvent& event) {
    const Id kind = operator_kind(event);
    const OperatorKind& known = pools_.operators[kind];
    const bool has_shapes = !event.inputs.sizes.empty();
    if (known.role == OperatorRole::product) (has_shapes ? has_shapes_ : lacks_shapes_) = true;
    links_.operators.push_back({event.start_us, event.start_us + host_duration(event),
                                event.external_id, thread_of(event), kind,
                                ownership_of(known.role, event.name, has_shapes)});
  }

  void take_for_step(const TraceEvent& event) {
    const std::string_view category = event.category;
    if (category.ends_with("memcpy") || category.ends_with("memset")) {
      links_.transfers.push_back({.start_us = event.start_us,
                                  .duration_us = usable_duration(event).value_or(0),
                                  .correlation = event.correlation,
                                  .stream = stream_of(event, event.stream)});
    } else if (category == "cuda_sync") {
      const auto named = [&](Count stream) {
        return stream < 0 ? kNoId : stream_of(event, stream);
      };
      links_.syncs.push_back({event.correlation, named(event.stream), named(event.awaited_stream),
                              event.awaited_record});
    }
  }

  Id thread_of(const TraceEvent& event) {
    key_.assign(event.process).append(" ").append(event.thread);
    return threads_.id_of(key_, [] { return 0; });
  }

  /// If the event has no stream number, its thread id (its lane in a trace viewer) is used instead.
  Id stream_of(const TraceEvent& event, Count stream) {
    key_.assign(event.process).append(" ").append(stream < 0 ? event.thread : "");
    append_key(key_, std::array{event.device, stream});
    return pools_.streams.id_of(key_, [&] { return StreamKind{event.device, stream >= 0}; });
  }

  Id kernel_kind(const TraceEvent& event) {
    key_ = event.name;
    append_key(key_, event.grid);
    append_key(key_, event.block);
    append_key(key_, event.collective);
    return pools_.kernels.id_of(key_, [&] {
      Count threads = event.block.empty() ? 0 : 1;
      for (const Count side : event.block) threads *= std::clamp<Count>(side, 0, kLargestCta);
      return KernelKind{{event.name, event.grid, threads},
                        torch::collective_case(event.collective)};
    });
  }

  /// Drops the non-integer arguments of plain operators other than pow. Values such as a learning
  /// rate change from call to call, and do not affect the case.
  static std::string_view kept_value(const TraceEvent& event, OperatorRole role,
                                     std::string_view value) {
    const bool is_fraction = value.find('.') != std::string_view::npos;
    return is_fraction && role == OperatorRole::plain && event.name != "aten::pow" ? "" : value;
  }

  void set_operator_key(const TraceEvent& event, OperatorRole role) {
    const OperatorInputs& inputs = event.inputs;
    key_ = event.name;
    for (const std::string& type : inputs.types) key_.append("\n").append(type);
    for (const std::string& value : inputs.values)
      key_.append("\n").append(kept_value(event, role, value));
    for (const auto* tensors : {&inputs.sizes, &inputs.strides, &inputs.listed}) {
      for (const Counts& sides : *tensors) append_key(key_, sides);
      key_ += '|';
    }
    append_key(key_, event.collective);
  }

  Id operator_kind(const TraceEvent& event) {
    const Id bare = pools_.operators.id_of(event.name, [&] {
      return OperatorKind{event.name, torch::role_of(event.name)};
    });
    const OperatorRole role = pools_.operators[bare].role;
    if (role == OperatorRole::backward) return backward_kind(event, bare);
    if (role == OperatorRole::wrapper ||
        (event.inputs.sizes.empty() && event.collective.name.empty()))
      return bare;
    set_operator_key(event, role);
    // Shapes that never repeat would fill the pool. So once it is an eighth full, only GEMMs,
    // convolutions and attention add new shapes.
    if (pools_.operators.bytes() > kMostPoolBytes / 8 && role != OperatorRole::product &&
        pools_.operators.find(key_) == kNoId) {
      has_too_many_shapes_ = true;
      return bare;
    }
    const Id kind = pools_.operators.id_of(key_, [&] {
      OperatorKind shaped{event.name, role, event.inputs, kNoId,
                          torch::collective_case(event.collective)};
      for (std::string& value : shaped.inputs.values)
        value = std::string(kept_value(event, role, value));
      return shaped;
    });
    if (role == OperatorRole::function && event.sequence >= 0) forwards_[event.sequence] = kind;
    return kind;
  }

  /// A backward pass records only its gradient, and shares a sequence number with its forward pass.
  Id backward_kind(const TraceEvent& event, Id bare) {
    const auto found = forwards_.find(event.sequence);
    if (found == forwards_.end()) return bare;
    const Id forward = found->second;
    forwards_.erase(found);
    if (event.name != pools_.operators[forward].name + "Backward") return bare;
    if (!event.inputs.sizes.empty())
      pools_.operators[forward].inputs.gradient = event.inputs.sizes.front();
    return pools_.operators.id_of(fmt::format("{}\n{}", event.name, forward), [&] {
      return OperatorKind{.name = event.name, .role = OperatorRole::backward, .forward = forward};
    });
  }

  /// If the device's number is unknown, gives the trace's only GPU model, or else nothing.
  static std::string device_name(const TraceSummary& summary, Count device) {
    const auto& devices = summary.devices;
    if (const auto found = devices.find(device); found != devices.end()) return found->second;
    if (devices.empty()) return {};
    const std::string& first = devices.begin()->second;
    const auto is_alike = [&](const auto& other) { return other.second == first; };
    return std::ranges::all_of(devices, is_alike) ? first : "";
  }

  RecordedStep step() {
    links_.operators.clear();
    for (const auto* events : {&links_.kernels, &links_.transfers}) {
      for (const KernelEvent& event : *events) {
        span_.start_us = std::min(span_.start_us, event.start_us);
        span_.gpu_end_us = std::max(span_.gpu_end_us, event.end_us());
      }
    }
    return step_of(links_, pools_.streams.size(), span_);
  }

  [[nodiscard]] std::vector<std::string> warnings_of(
      const TraceSummary& summary, const std::vector<KernelEvent>& impossible) const {
    std::vector<std::string> warnings;
    if (lacks_shapes_ && !has_shapes_) {
      warnings.emplace_back(
          "the trace has no shapes; record it with record_shapes=True, or attach cases with "
          "--cases");
    }
    if (has_too_many_shapes_) {
      warnings.emplace_back(
          "its operators' distinct shapes take over 32 MiB, so later new ones are kept only for "
          "GEMMs, "
          "convolutions and attention");
    }
    if (summary.repairs > 0)
      warnings.push_back("repaired " + counted(summary.repairs, "fault") + " in its JSON");
    if (untimed_ > 0) {
      warnings.push_back(fmt::format("left out {} with no usable duration, such as '{:.60}'",
                                     counted(untimed_, "kernel"), first_untimed_));
    }
    if (!impossible.empty()) {
      warnings.push_back(fmt::format(
          "left out {} with a corrupt duration, such as '{:.60}', whose {:.0f} us overlap the "
          "whole of "
          "later kernels on its stream",
          counted(std::ssize(impossible), "kernel"),
          pools_.kernels[impossible.front().kind].kernel.name, impossible.front().duration_us));
    }
    return warnings;
  }

  static constexpr Count kLargestCta = 1024;

  bool wants_step_;
  TraceLinks links_;
  TracePools pools_;
  Pool<int> threads_;
  std::unordered_map<Count, Id> forwards_;  ///< autograd functions' kinds, by sequence number
  std::string key_;
  TraceSpan span_;
  bool has_shapes_ = false;
  bool lacks_shapes_ = false;
  bool has_too_many_shapes_ = false;
  Count untimed_ = 0;
  std::string first_untimed_;
};

}  // namespace

Recording read_torch_trace(Source& source, bool with_step) {
  return TraceReader(with_step).read(source);
}

}  // namespace warpline
