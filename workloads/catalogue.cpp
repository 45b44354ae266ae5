#include "workloads/catalogue.hpp"

#include <array>

#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "sim/occupancy.hpp"
#include "workloads/tuning.hpp"

namespace warpline {

std::span<const Operation> operations() {
  static const std::array all{gemm_operation(),
                              attention_operation(),
                              mla_decode_operation(),
                              elementwise_operation(),
                              rng_operation(),
                              experts_operation(),
                              collective_operation(),
                              exchange_operation(),
                              quantize_operation(),
                              scan_operation(),
                              linear_attention_operation(),
                              sparse_attention_operation(),
                              kernel_operation(),
                              counters_operation(),
                              tensor_operation(),
                              convolution_operation()};
  static_assert(all.size() == std::variant_size_v<decltype(Case::problem)>);
  return all;
}

const Choices& choices_of(Category /*tag*/) {
  static const Choices choices{{"gemm", "quantize", "attention", "scan", "other", "optimizer",
                                "communication", "experts", "rng", "host"}};
  return choices;
}

const Operation& operation_of(const Case& item) { return operations()[item.problem.index()]; }

const Operation& operation_named(std::string_view name) {
  Names names;
  for (const Operation& operation : operations()) {
    if (operation.name == canonical_name(name)) return operation;
    names.push_back(operation.name);
  }
  throw InputError(unknown("op", name, names), "op");
}

Schema<Case> with_common_parameters(const Schema<Case>& own) {
  return Schema<Case>()
      .add("name", &Case::name, "a label for the case", automatic())
      .add("impl", &Case::impl, "kernel recipe: a library's name or a TOML file", automatic())
      .nest("", std::identity(), own)
      .nest("", &Case::run, RunConditions::schema());
}

std::vector<std::string> no_notes(const Case& /*item*/, const Lowered& /*lowered*/,
                                  const Platform& /*platform*/) {
  return {};
}

std::vector<std::string> topology_notes(Count gpus, const Platform& platform) {
  const Topology topology = topology_of(gpus, platform.gpu());
  if (gpus == 1) return {};
  if (topology.link == Resource::network) {
    return {
        "The GPU has neither NVLink nor a pcie.bandwidth, so every transfer takes the network."};
  }
  std::vector<std::string> notes;
  const bool pcie = topology.link == Resource::pcie;
  if (pcie) {
    notes.emplace_back(
        "The GPU has no NVLink, so transfers take PCIe, straight from GPU to GPU. No measurement "
        "backs that, and a host that passes them through its memory is slower.");
  }
  if (topology.domains == 1) return notes;
  const Count full = topology.full_domains();
  const std::string sizes = full == topology.domains
                                ? fmt::format(" of {}", topology.local)
                                : fmt::format(" ({} of {} GPUs and {} of {})", full, topology.local,
                                              topology.domains - full, topology.fewest());
  notes.push_back(fmt::format(
      "The GPUs are {} {}{}, joined by the network. --set {}.domain={} makes them one.",
      topology.domains, pcie ? "hosts" : "NVLink domains", sizes, pcie ? "pcie" : "nvlink", gpus));
  if (topology.fewest() < domain_link_spec(platform.gpu()).domain) {
    notes.push_back(fmt::format(
        "The GPUs do not fill their {}, and each brings one network link. The smallest has {} for "
        "all that enters it.",
        pcie ? "hosts" : "domains", counted(topology.fewest(), "link")));
  }
  return notes;
}

std::string describe_grid(const Lowered& lowered, const Machine& machine) {
  const Kernel& kernel = lowered.kernels[lowered.main];
  return fmt::format("{} of {} threads, in {:.2f} waves", counted(kernel.ctas, "CTA"),
                     kernel.footprint.threads,
                     real(kernel.ctas) / real(occupancy(kernel, machine).wave));
}

Prediction predict(const Case& item, const Platform& platform) {
  InterruptCheck::poll();
  Prediction prediction;
  if (is_retuned(platform)) {
    retune(item, platform, item.run, prediction);
    return prediction;
  }
  operation_of(item).lower(item, platform, prediction.lowered);
  prediction.estimate = solve(prediction.lowered.kernels, platform.machine(), item.run);
  return prediction;
}

}  // namespace warpline
