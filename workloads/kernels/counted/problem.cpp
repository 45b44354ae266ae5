#include "workloads/kernels/counted/resources.hpp"

namespace warpline {
namespace {

constexpr Rule kCounterPercent{.max = 100, .optional = true};

/// A parameter that is one entry of the launch's counts or percentages.
Field<CountedKernel> counter_field(std::string_view name, std::string_view help, Rule rule,
                                   std::map<Resource, double> CountedKernel::*counters,
                                   Resource resource) {
  return {{std::string(name), help, Kind::quantity, rule},
          [=](CountedKernel& launch, const Value& value) {
            (launch.*counters).erase(resource);
            if (const auto* number = std::get_if<double>(&value))
              (launch.*counters)[resource] = *number;
          },
          [=](const CountedKernel& launch) {
            const auto found = (launch.*counters).find(resource);
            return found == (launch.*counters).end() ? Value(Unset{}) : Value(found->second);
          }};
}

Schema<CountedKernel> counted_schema() {
  using C = CountedKernel;
  constexpr Rule kBytes{.unit = Dimension::bytes, .optional = true, .names_unit = true};
  Schema<C> schema;
  schema
      .add("profiled_on", &C::profiled_on,
           "the GPU or hardware file that the launch ran on (default hw, before any --set)",
           automatic())
      .add("profiled_us", &C::profiled_us, "how long the launch took there",
           automatic(between(1e-3, 1e12)))
      .add("profiled_mhz", &C::profiled_mhz, "the SM clock that it ran at",
           automatic(between(1, 1e6)))
      .add("profiled_sms", &C::profiled_sms, "that GPU's SMs, if they are not profiled_on's",
           automatic(between(1, 1e5)))
      .add("profiled_peak_dram_bytes_per_s", &C::profiled_dram_bandwidth,
           "that GPU's DRAM bandwidth, if it is not profiled_on's",
           {.unit = Dimension::byte_rate, .min = 1e6, .automatic = true, .names_unit = true})
      .add("profiled_ctas", &C::ctas, "CTAs in the grid", automatic(between(1, 1e12)))
      .add("profiled_threads", &C::threads, "threads in a CTA", automatic(between(1, 1024)))
      .add("profiled_registers", &C::registers, "registers of a thread", automatic(between(1, 256)))
      .add("profiled_smem_bytes", &C::smem_bytes, "shared memory of a CTA",
           {.unit = Dimension::bytes, .max = 1e9, .names_unit = true})
      .add("profiled_cluster", &C::cluster, "CTAs in a cluster", automatic(between(1, 64)))
      .add("dtype", &C::dtype, "type of the tensor cores' inputs, if the launch uses them",
           {.optional = true});
  for (const CountedResource& counted : kCountedResources) {
    const Rule rule = counted.group == UnitGroup::memory ? kBytes : Rule{.optional = true};
    schema.add(counter_field(counted.count, counted.count_help, rule, &C::counts, counted.resource))
        .add(counter_field(counted.percent, counted.percent_help, kCounterPercent, &C::percents,
                           counted.resource));
  }
  return schema
      .add("profiled_sm_pct", &C::sm_pct, "how busy the SM's busiest unit was", kCounterPercent)
      .add("profiled_memory_pct", &C::memory_pct, "how busy the busiest of L1, L2 and DRAM was",
           kCounterPercent)
      .add("profiled_active_pct", &C::active_pct, "share of the time in which an SM had a warp",
           kCounterPercent)
      .add("profiled_memory_stall_pct", &C::memory_stall_pct,
           "share of the warps' stalls that waited for L2 or DRAM", kCounterPercent)
      .add("profiled_l2_hit_pct", &C::l2_hit_pct, "L2's hit rate", kCounterPercent);
}

}  // namespace

const Schema<CountedKernel>& CountedKernel::schema() {
  static const auto schema = counted_schema();
  return schema;
}

std::vector<Resource> uncounted_resources(const CountedKernel& launch) {
  std::vector<Resource> missing;
  for (const CountedResource& counted : kCountedResources) {
    if (!is_counted(launch, counted.resource)) missing.push_back(counted.resource);
  }
  return missing;
}

Names resource_names(std::span<const Resource> resources) {
  Names names;
  for (const Resource resource : resources) names.push_back(info(resource).name);
  return names;
}

}  // namespace warpline
