#include "models/interconnect.hpp"

#include <algorithm>
#include <cmath>

#include "models/peaks.hpp"

namespace warpline {

// The normal quantile at Blom's plotting position, by Tukey's lambda approximation.
double expected_largest(Count draws) {
  const double p = (real(draws) - 0.375) / (real(draws) + 0.25);
  return 4.91 * (std::pow(p, 0.14) - std::pow(1 - p, 0.14));
}

Resource domain_link(const GpuSpec& gpu) {
  if (gpu.nvlink.bandwidth > 0) return Resource::nvlink;
  return gpu.pcie.bandwidth > 0 ? Resource::pcie : Resource::network;
}

NvlinkSpec domain_link_spec(const GpuSpec& gpu) {
  if (domain_link(gpu) == Resource::nvlink) return gpu.nvlink;
  return {.bandwidth = gpu.pcie.bandwidth,
          .domain = gpu.pcie.bandwidth > 0 ? gpu.pcie.domain : 1,
          .efficiency = gpu.pcie.efficiency,
          .latency = gpu.pcie.latency};
}

Topology topology_of(Count gpus, const GpuSpec& gpu, Count stride) {
  Topology topology(gpus, domain_link_spec(gpu), stride);
  topology.link = domain_link(gpu);
  return topology;
}

LinkLoad busiest_links(std::span<const Count> traffic, const Topology& topology) {
  const Count gpus = topology.gpus;
  const auto between = [&](Count from, Count to) {
    return real(traffic[as_size(from * gpus + to)]);
  };
  LinkLoad busiest;
  for (Count gpu = 0; gpu < gpus; ++gpu) {
    const Count first = topology.first_of(topology.domain_of(gpu));
    const Count end = topology.first_of(topology.domain_of(gpu) + 1);
    LinkLoad out;
    LinkLoad in;
    for (Count peer = 0; peer < gpus; ++peer) {
      if (peer == gpu) continue;
      const bool near = first <= peer && peer < end;
      (near ? out.nvlink : out.network) += between(gpu, peer);
      (near ? in.nvlink : in.network) += between(peer, gpu);
    }
    busiest = {std::max({busiest.nvlink, out.nvlink, in.nvlink}),
               std::max({busiest.network, out.network, in.network}),
               std::max(busiest.sent, out.nvlink + out.network + between(gpu, gpu)),
               std::max(busiest.received, in.nvlink + in.network + between(gpu, gpu)),
               std::max({busiest.remote, out.nvlink + out.network, in.nvlink + in.network})};
  }
  return busiest;
}

LinkLoad even_links(double messages, const Topology& topology) {
  const double each = messages / real(topology.gpus);
  return {each * real(topology.local - 1), each * real(topology.gpus - topology.fewest()), messages,
          messages, messages - each};
}

LinkLoad random_links(double messages, const Topology& topology) {
  const double deviations = expected_largest(topology.gpus);
  const auto unluckiest = [&](double mean) {  // of binomial counts
    return mean + deviations * std::sqrt(mean * (1 - 1 / real(topology.gpus)));
  };
  const LinkLoad even = even_links(messages, topology);
  return {unluckiest(even.nvlink), unluckiest(even.network), messages, unluckiest(messages),
          unluckiest(even.remote)};
}

Demand link_demand(const LinkLoad& links, double message_bytes, const Topology& topology) {
  Demand work;
  if (topology.link == Resource::pcie && topology.gpus > 1) work[Resource::pcie] = links.remote;
  if (topology.link == Resource::nvlink && topology.local > 1)
    work[Resource::nvlink] = links.nvlink;
  if (topology.domains > 1) work[Resource::network] = links.network;
  return work * message_bytes;
}

Roofline link_roofline(const LinkLoad& links, double message_bytes, const GpuSpec& gpu) {
  const Resource link = domain_link(gpu);
  const double near = link == Resource::pcie ? links.remote : links.nvlink;
  const double near_rate = domain_link_spec(gpu).bandwidth;
  const bool network =
      link == Resource::network || links.network / gpu.network.bandwidth > near / near_rate;
  return {.bytes = (network ? links.network : near) * message_bytes,
          .peak_flops = peak_flops(gpu, DataType::fp32),
          .peak_bytes = network ? gpu.network.bandwidth : near_rate,
          .carrier = network ? Resource::network : link};
}

Roofline link_roofline(double nvlink_bytes, double network_bytes, const GpuSpec& gpu) {
  return link_roofline(
      {.nvlink = nvlink_bytes, .network = network_bytes, .remote = nvlink_bytes + network_bytes}, 1,
      gpu);
}

}  // namespace warpline
