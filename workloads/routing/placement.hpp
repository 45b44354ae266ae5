// Which GPUs hold which experts.
#pragma once

#include <span>
#include <vector>

#include "base/field.hpp"
#include "base/random.hpp"

namespace warpline {

/// Every GPU has equally many slots, numbered GPU after GPU. A slot holds a replica of one expert.
class Placement {
 public:
  /// Throws InputError unless the slots divide among the GPUs and hold every expert and no other.
  Placement(Counts slot_experts, Count experts, Count gpus);

  [[nodiscard]] Count gpus() const { return slots() / gpu_slots_; }
  [[nodiscard]] Count experts() const { return std::ssize(replicas_); }
  [[nodiscard]] Count slots() const { return std::ssize(slot_experts_); }
  [[nodiscard]] Count gpu_slots() const { return gpu_slots_; }
  [[nodiscard]] Count gpu_of(Count slot) const { return slot / gpu_slots_; }
  [[nodiscard]] const Counts& slot_experts() const { return slot_experts_; }
  /// The expert's slots, in order.
  [[nodiscard]] const Counts& replicas(Count expert) const { return replicas_[as_size(expert)]; }
  /// Its first slot on each GPU that has one.
  [[nodiscard]] const Counts& hosts(Count expert) const { return hosts_[as_size(expert)]; }

 private:
  Counts slot_experts_;
  Count gpu_slots_;
  std::vector<Counts> replicas_;
  std::vector<Counts> hosts_;
};

/// `experts` times `replication`. Throws an InputError that gives the nearest replications that
/// divide among the GPUs, if this one does not.
Count slots_for(Count experts, double replication, Count gpus);

/// Experts in order, and then from the first again.
Placement contiguous_placement(Count experts, Count slots, Count gpus);
/// As contiguous_placement(), with the experts in a random order.
Placement shuffled_placement(Count experts, Count slots, Count gpus, Random& random);

/// DeepSeek's EPLB. Groups of experts are packed onto nodes; in each, spare slots go to the experts
/// with most load for each replica, and replicas are packed onto GPUs. One node is the flat form.
/// The nodes must divide the groups and the GPUs.
Placement eplb_placement(std::span<const double> load, Count slots, Count gpus, Count groups = 1,
                         Count nodes = 1);

}  // namespace warpline
