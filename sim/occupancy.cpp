#include "sim/occupancy.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace warpline {
namespace {

struct Budget {
  Misfit misfit;
  Count Footprint::*amount;
  std::string_view unit;
};

constexpr std::array<Budget, 4> kBudgets{{
    {Misfit::smem, &Footprint::smem_bytes, "bytes of shared memory"},
    {Misfit::registers, &Footprint::registers, "registers"},
    {Misfit::threads, &Footprint::threads, "threads"},
    {Misfit::tmem, &Footprint::tmem_bytes, "bytes of tensor memory"},
}};

/// The SMs that clusters of this size can use. SMs come in pairs (TPCs), spread evenly over the
/// GPCs. Those that a GPC cannot fill with whole clusters stay idle.
Count sms_for_clusters(Count cluster, const Machine& machine) {
  if (cluster == 1) return machine.sm_count;
  const Count pairs = machine.sm_count / 2;
  if (cluster == 2) return 2 * pairs;
  const Count small = pairs / machine.gpc_count * 2;
  const Count large_gpcs = pairs % machine.gpc_count;
  return cluster * (large_gpcs * ((small + 2) / cluster) +
                    (machine.gpc_count - large_gpcs) * (small / cluster));
}

}  // namespace

std::string_view name(Misfit misfit) {
  constexpr std::array<std::string_view, kCountOf<Misfit>> kKeys{
      "sm.count", "sm.max_threads", "sm.registers", "smem.size", "tmem.size", "sm.max_cluster"};
  return kKeys[static_cast<std::size_t>(misfit)];
}

Misfit misfit_of(const Footprint& need, const Footprint& capacity) {
  for (const Budget& budget : kBudgets) {
    if (need.*budget.amount > capacity.*budget.amount) return budget.misfit;
  }
  return Misfit::none;
}

Occupancy occupancy(const Kernel& kernel, const Machine& machine) {
  const Count cluster = kernel.cluster;
  Count resident = kernel.one_per_sm ? 1 : machine.max_ctas_per_sm;
  for (const Budget& budget : kBudgets) {
    const Count need = kernel.footprint.*budget.amount;
    const Count capacity = machine.sm_capacity.*budget.amount;
    if (need > capacity) return {.misfit = budget.misfit};
    if (need * resident > capacity) resident = capacity / need;
  }
  Count sms = cluster > machine.max_cluster ? 0 : sms_for_clusters(cluster, machine);
  if (sms == 0) return {.misfit = Misfit::cluster};
  if (kernel.most_sms > 0) sms = std::min(sms, kernel.most_sms);
  if (kernel.most_per_sm > 0) resident = std::min(resident, kernel.most_per_sm);
  return {.ctas_per_sm = resident, .sms = sms, .wave = resident * sms};
}

std::string describe(Misfit misfit, const Kernel& kernel, const Machine& machine) {
  for (const Budget& budget : kBudgets) {
    if (budget.misfit != misfit) continue;
    return fmt::format("needs {} {}, and an SM has {}", kernel.footprint.*budget.amount,
                       budget.unit, machine.sm_capacity.*budget.amount);
  }
  return fmt::format("needs a cluster of {} CTAs, and this GPU's largest is {}", kernel.cluster,
                     std::min(machine.max_cluster, ceil_div(machine.sm_count, machine.gpc_count)));
}

}  // namespace warpline
