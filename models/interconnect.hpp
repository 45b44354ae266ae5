// Where bytes between GPUs travel: within a domain over NVLink, or over PCIe on a GPU without it,
// and between domains over the network.
#pragma once

#include <span>

#include "hw/spec.hpp"
#include "sim/breakdown.hpp"

namespace warpline {

inline constexpr double kMostGpus = 16384;

/// The expected largest of `draws` standard normals: how far the unluckiest of a group lags.
double expected_largest(Count draws);

/// What joins the GPUs of a domain: NVLink, or else PCIe. With neither it is the network, and each
/// GPU is a domain of its own.
Resource domain_link(const GpuSpec& gpu);

/// The bandwidth, domain size, efficiency and latency of domain_link(), as an NvlinkSpec.
NvlinkSpec domain_link_spec(const GpuSpec& gpu);

/// How a group of GPUs maps onto link domains. The GPUs use as few domains as possible, and are
/// spread evenly over those, in order. Switches never block, so only a GPU's own links can be a
/// bottleneck.
struct Topology {
  /// For a group made of every `stride`-th GPU. Use topology_of() if the GPU may lack NVLink.
  Topology(Count gpu_count, const NvlinkSpec& nvlink, Count stride = 1)
      : gpus(gpu_count),
        local(std::clamp<Count>(nvlink.domain / stride, 1, gpus)),
        domains(ceil_div(gpus, local)) {
    local = ceil_div(gpus, domains);
  }

  Count gpus;
  Count local;  ///< GPUs in each of the fullest domains, which come first
  Count domains;
  Resource link = Resource::nvlink;  ///< as domain_link() gives it

  /// How many domains have `local` GPUs. The others have one fewer.
  [[nodiscard]] Count full_domains() const { return gpus - domains * (local - 1); }
  [[nodiscard]] Count domain_of(Count gpu) const {
    return gpu < full_domains() * local ? gpu / local : (gpu - full_domains()) / (local - 1);
  }
  /// The first GPU of a domain; `gpus` for the domain after the last.
  [[nodiscard]] Count first_of(Count domain) const {
    return domain * (local - 1) + std::min(domain, full_domains());
  }
  /// GPUs in the last domain. If it is not full, fewer network links carry the same traffic.
  [[nodiscard]] Count fewest() const { return gpus / domains; }
  /// The wait for a message to a GPU of the same domain.
  [[nodiscard]] Wait local_wait() const {
    return link == Resource::pcie ? Wait::pcie : Wait::nvlink;
  }
  /// The wait for one message to the farthest peer.
  [[nodiscard]] Latency hop() const {
    return {{domains > 1 ? Wait::network : local_wait(), gpus > 1 ? 1 : 0}};
  }
};

/// The layout of a group made of every `stride`-th GPU, on whichever links the GPU has.
Topology topology_of(Count gpus, const GpuSpec& gpu, Count stride = 1);

/// Message counts. Each field is the maximum over all GPUs, and a link counts its busier direction.
struct LinkLoad {
  double nvlink = 0;  ///< within the domain, whichever link joins it
  double network = 0;
  double sent = 0;  ///< `sent` and `received` include a GPU's messages to itself
  double received = 0;
  double remote = 0;  ///< within the domain and beyond it together
};

/// `traffic` has a row for each sender and a column for each receiver.
LinkLoad busiest_links(std::span<const Count> traffic, const Topology& topology);

/// The load when every GPU sends an equal share of `messages` to each GPU, itself included.
LinkLoad even_links(double messages, const Topology& topology);

/// The expected load on the busiest GPU when each message picks its receiver at random.
LinkLoad random_links(double messages, const Topology& topology);

/// The demand on a GPU's links, for messages of `message_bytes` each. Where PCIe joins the domain,
/// it also carries the traffic to the network adapter.
Demand link_demand(const LinkLoad& links, double message_bytes, const Topology& topology);

/// The roofline of the slowest link for these messages, at the datasheet's rates.
Roofline link_roofline(const LinkLoad& links, double message_bytes, const GpuSpec& gpu);

/// The same for bytes within the domain and beyond it.
Roofline link_roofline(double nvlink_bytes, double network_bytes, const GpuSpec& gpu);

}  // namespace warpline
