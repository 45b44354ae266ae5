// Where bytes between GPUs travel: over NVLink within a domain, and over the network between two.
#pragma once

#include <span>

#include "hw/spec.hpp"
#include "sim/breakdown.hpp"

namespace warpline {

inline constexpr double kMostGpus = 16384;

/// GPUs fill NVLink domains in order. Switches never block, so only a GPU's own links can be hot.
struct Topology {
  /// For a group made of every `stride`-th GPU.
  Topology(Count gpu_count, const NvlinkSpec& nvlink, Count stride = 1)
      : gpus(gpu_count),
        local(std::clamp<Count>(nvlink.domain / stride, 1, gpus)),
        domains(ceil_div(gpus, local)) {}

  Count gpus;
  Count local;  ///< GPUs in a full domain
  Count domains;

  [[nodiscard]] Count domain_of(Count gpu) const { return gpu / local; }
  /// GPUs in the last domain. If it is not full, fewer network links carry the same traffic.
  [[nodiscard]] Count fewest() const { return gpus - (domains - 1) * local; }
  /// The wait for one message to the farthest peer.
  [[nodiscard]] Latency hop() const {
    return {{domains > 1 ? Wait::network : Wait::nvlink, gpus > 1 ? 1 : 0}};
  }
};

/// Message counts, each from the GPU where it is highest. A link counts its busier direction.
struct LinkLoad {
  double nvlink = 0;
  double network = 0;
  double sent = 0;  ///< `sent` and `received` include a GPU's messages to itself
  double received = 0;
};

/// `traffic` has a row for each sender and a column for each receiver.
LinkLoad busiest_links(std::span<const Count> traffic, const Topology& topology);

/// The load when every GPU sends an equal share of `messages` to each GPU, itself included.
LinkLoad even_links(double messages, const Topology& topology);

/// The expected load on the busiest GPU when each message picks its receiver at random.
LinkLoad random_links(double messages, const Topology& topology);

/// The roofline of the slower link for these bytes, at the datasheet's rates.
Roofline link_roofline(double nvlink_bytes, double network_bytes, const GpuSpec& gpu);

}  // namespace warpline
