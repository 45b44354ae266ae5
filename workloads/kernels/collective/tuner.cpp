#include "workloads/kernels/collective/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "sim/solver.hpp"

namespace warpline {
namespace {

/// What the algorithm needs and does not have here; empty if it can run.
std::string_view unmet_need(Algorithm algorithm, const CollectiveContext& context) {
  const CollectiveKind kind = context.problem.kind;
  const Topology& topology = context.topology;
  const bool sums = kind == CollectiveKind::all_reduce;
  if (!sums && (algorithm == Algorithm::tree || algorithm == Algorithm::two_shot))
    return "kind all_reduce";
  if ((algorithm == Algorithm::pairwise) != (kind == CollectiveKind::all_to_all))
    return algorithm == Algorithm::pairwise ? "kind all_to_all" : "a kind other than all_to_all";
  if (algorithm == Algorithm::in_switch && topology.link != Resource::nvlink) return "NVLink";
  if (algorithm == Algorithm::in_switch && context.gpu.nvlink.switch_share == 0)
    return "an nvlink.switch_share above 0";
  const bool stays_local = algorithm == Algorithm::one_shot || algorithm == Algorithm::two_shot ||
                           (algorithm == Algorithm::in_switch && !sums);
  if (!stays_local || topology.domains == 1) return "";
  if (topology.link == Resource::network) return "NVLink or PCIe";
  return topology.link == Resource::pcie ? "all GPUs in one pcie.domain"
                                         : "all GPUs in one nvlink.domain";
}

/// Whether the library considers the algorithm without being asked to.
bool is_offered(Algorithm algorithm, const CollectiveContext& context) {
  if (algorithm == Algorithm::tree) return context.topology.domains > 1;
  return algorithm != Algorithm::in_switch ||
         (context.problem.kind == CollectiveKind::all_reduce &&
          context.topology.local >= context.recipe.switch_from);
}

bool carries(Algorithm algorithm, Protocol protocol) {
  if (algorithm == Algorithm::ring || algorithm == Algorithm::tree) return true;
  return protocol == Protocol::simple ||
         (algorithm == Algorithm::pairwise && protocol == Protocol::ll);
}

/// NCCL's own estimate (tuning.cc): a latency from its table, plus the bytes over an assumed
/// bandwidth. It only ranks the mappings, and is never reported as a time.
double rule_rank(Algorithm algorithm, Protocol protocol, const CollectiveContext& context) {
  const CollectiveRecipe& recipe = context.recipe;
  const ProtocolRecipe& rule = recipe.of(protocol);
  const Topology& topology = context.topology;
  const double bytes = real(context.problem.bytes);
  const double local = real(topology.local);
  const double rails = topology.domains > 1 ? local * context.gpu.network.bandwidth
                                            : std::numeric_limits<double>::infinity();
  const auto planned = [&](double share) {
    const double rate = std::min(recipe.rule_bandwidth, rails) * share;
    if (topology.link != Resource::pcie) return rate;
    return std::min(rate, context.gpu.pcie.bandwidth * context.gpu.pcie.efficiency * rule.payload);
  };
  if (algorithm == Algorithm::ring) {
    const double steps = real(context.problem.ring_steps());
    const double crossing = real(topology.domains - 1) / std::max(real(topology.gpus - 1), 1.0);
    return rule.rule_base +
           steps * (std::lerp(rule.rule_ring_step, rule.rule_ring_network_step, crossing) +
                    bytes / (real(topology.gpus) * planned(rule.rule_ring_share)));
  }
  if (algorithm == Algorithm::tree) {
    return rule.rule_base + 2 * ((local - 1) * rule.rule_tree_step +
                                 context.tree_levels() * rule.rule_tree_network_step +
                                 bytes / planned(rule.rule_tree_share));
  }
  const double switched = recipe.rule_bandwidth * context.gpu.nvlink.switch_share;
  return recipe.rule_switch_step * (topology.domains > 1 ? 2 : 1) +
         2 * context.tree_levels() * recipe.rule_switch_network_step +
         bytes * std::max((1 + 1 / local) / switched, (topology.domains > 2 ? 2 : 1) / rails);
}

/// NCCL, enqueue.cc: a short message uses the LL protocol. Off NVLink it must fit in one channel.
Protocol pairwise_protocol(const CollectiveContext& context) {
  const Topology& topology = context.topology;
  const double most = topology.domains == 1 && topology.link == Resource::nvlink
                          ? context.recipe.pairwise_ll_up_to
                          : context.recipe.pairwise_ll_piece;
  return real(context.problem.bytes) <= most * real(topology.gpus) ? Protocol::ll
                                                                   : Protocol::simple;
}

/// The lowest rank wins. One-shot and two-shot are not in NCCL's table. Their libraries switch at
/// sizes found by timing, so the solver ranks them.
double rank_of(CollectiveMapping mapping, const CollectiveContext& context,
               const Machine& machine) {
  if (mapping.algorithm == Algorithm::ring || mapping.algorithm == Algorithm::tree ||
      mapping.algorithm == Algorithm::in_switch)
    return rule_rank(*mapping.algorithm, *mapping.protocol, context);
  if (mapping.algorithm == Algorithm::pairwise)
    return mapping.protocol == pairwise_protocol(context) ? 0 : 1;
  Kernels kernels;
  add_collective_kernel(kernels, mapping, context);
  return tuning_seconds(kernels, machine);
}

[[noreturn]] void refuse(const CollectiveContext& context) {
  const Collective& problem = context.problem;
  const std::string what =
      fmt::format("{} over {}", name(problem.kind), counted(problem.gpus, "GPU"));
  std::vector<std::string> reasons;
  for (const Algorithm algorithm : context.recipe.algorithms) {
    if (problem.mapping.algorithm.value_or(algorithm) != algorithm) continue;
    const std::string_view need = unmet_need(algorithm, context);
    reasons.push_back(need.empty() && problem.mapping.protocol
                          ? fmt::format("algorithm '{}' has no protocol '{}'", name(algorithm),
                                        name(*problem.mapping.protocol))
                          : fmt::format("algorithm '{}' needs {}", name(algorithm),
                                        need.empty() ? "to be asked for" : need));
  }
  if (reasons.empty() && problem.mapping.algorithm)
    reasons.push_back(fmt::format("it has no algorithm '{}'", name(*problem.mapping.algorithm)));
  throw InputError(
      fmt::format("impl '{}' cannot run {}: {}", context.recipe.name, what, join(reasons, "; ")));
}

template <class Take>
void for_each_offered(const CollectiveContext& context, Take take) {
  const CollectiveMapping& request = context.problem.mapping;
  for (const Algorithm algorithm : context.recipe.algorithms) {
    const bool wanted =
        request.algorithm ? request.algorithm == algorithm : is_offered(algorithm, context);
    if (!wanted || !unmet_need(algorithm, context).empty()) continue;
    for (const Protocol protocol : kEvery<Protocol>) {
      // LL128 relies on stores of 128 bytes arriving whole, which PCIe does not promise.
      const bool is_safe = protocol != Protocol::ll128 || context.topology.link != Resource::pcie;
      if ((request.protocol ? request.protocol == protocol : is_safe) &&
          carries(algorithm, protocol))
        take(CollectiveMapping{algorithm, protocol, request.channels, request.domain});
    }
  }
}

}  // namespace

CollectiveMapping choose_mapping(const CollectiveContext& context, const Machine& machine) {
  CollectiveMapping best;
  double best_rank = std::numeric_limits<double>::infinity();
  for_each_offered(context, [&](const CollectiveMapping& mapping) {
    if (const double rank = rank_of(mapping, context, machine); rank < best_rank) {
      best = mapping;
      best_rank = rank;
    }
  });
  if (!best.algorithm) refuse(context);
  return best;
}

std::vector<CollectiveMapping> offered_mappings(const CollectiveContext& context) {
  std::vector<CollectiveMapping> mappings;
  for_each_offered(context, [&](const CollectiveMapping& mapping) { mappings.push_back(mapping); });
  return mappings;
}

}  // namespace warpline
