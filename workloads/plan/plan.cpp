#include "workloads/plan/plan.hpp"

#include <algorithm>

namespace warpline {

void GpuShare::add(const GpuShare& other, double weight) {
  active_experts += other.active_experts * weight;
  tokens += other.tokens * weight;
  seconds += other.seconds * weight;
  slowest += other.slowest * weight;
  joules += other.joules * weight;
  limiters += other.limiters * weight;
}

void GpuShares::add(const GpuShares& other, double weight) {
  busiest.add(other.busiest, weight);
  each.resize(std::max(each.size(), other.each.size()));
  for (std::size_t gpu = 0; gpu < other.each.size(); ++gpu) each[gpu].add(other.each[gpu], weight);
}

void Plan::warn(std::string sentence) {
  if (!contains(warnings, sentence)) warnings.push_back(std::move(sentence));
}

Memory::Memory(const Plan& plan) {
  for (const Segment& segment : plan.segments) {
    for (const Node& node : segment.graph) {
      const Kept& kept = node.kept;
      parameters += segment.copies * kept.parameters;
      weight_bytes += segment.copies * kept.weight_bytes;
      activation_bytes += segment.copies * kept.activation_bytes;
      training_bytes += segment.copies * kept.training_bytes;
      idle_parameters += segment.copies * kept.idle_parameters;
      if (kept.cache_width > 0 || kept.state_bytes > 0)
        per_sequence_.emplace_back(kept, segment.copies);
    }
  }
}

double Memory::sequence_bytes(Count context) const {
  double bytes = 0;
  for (const auto& [kept, copies] : per_sequence_) {
    const Count tokens = std::min(context, or_else(kept.cache_window, context));
    const double entry_bytes =
        real(kept.cache_width) * format_of(kept.cache_type).element_bytes + kept.cache_scale_bytes;
    bytes += copies * (real(ceil_div(tokens, kept.cache_compression)) * entry_bytes +
                       kept.state_bytes + kept.pooling_bytes);
  }
  return bytes;
}

}  // namespace warpline
