#include "workloads/catalogue.hpp"

#include <array>

#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "sim/occupancy.hpp"
#include "workloads/tuning.hpp"

namespace warpline {

std::span<const Operation> operations() {
  static const std::array all{
      gemm_operation(),     attention_operation(), mla_decode_operation(), elementwise_operation(),
      rng_operation(),      experts_operation(),   collective_operation(), exchange_operation(),
      quantize_operation(), scan_operation()};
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
  const Topology topology(gpus, platform.gpu().nvlink);
  if (topology.domains == 1) return {};
  return {
      fmt::format("The GPUs are {} NVLink domains of {}, joined by the network. --set "
                  "nvlink.domain={} makes them one.",
                  topology.domains, topology.local, gpus)};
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
