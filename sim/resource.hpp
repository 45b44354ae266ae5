// What kernels consume, what they wait for, and what can limit them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/amounts.hpp"

namespace warpline {

enum class Resource : std::uint8_t {
  tensor,
  issue,
  fma,
  alu,
  imul,
  sfu,
  registers,
  smem,
  tmem,
  l2_port,
  l2,
  dram,
  dispatch,
  nvlink,
  network,
  pcie,
  count_
};

/// Each SM has its own copy of an `sm` resource, which runs on the SM clock. All SMs share a `gpu`
/// resource, which keeps its own clock.
enum class Scope : std::uint8_t { sm, gpu };

struct ResourceInfo {
  std::string_view name;
  std::string_view label;
  std::string_view unit;
  Scope scope;
};

inline constexpr std::array<ResourceInfo, kCountOf<Resource>> kResources{{
    {"tensor", "tensor cores", "16-bit FLOP", Scope::sm},
    {"issue", "issue slots", "warp instructions", Scope::sm},
    {"fma", "FMA pipe", "warp instructions", Scope::sm},
    {"alu", "ALU pipe", "warp instructions", Scope::sm},
    {"imul", "integer multiply", "warp instructions", Scope::sm},
    {"sfu", "special functions", "warp instructions", Scope::sm},
    {"registers", "register file", "bytes", Scope::sm},
    {"smem", "shared memory", "bytes", Scope::sm},
    {"tmem", "tensor memory", "bytes", Scope::sm},
    {"l2_port", "SM's L2 port", "bytes", Scope::sm},
    {"l2", "L2", "bytes", Scope::gpu},
    {"dram", "DRAM", "bytes", Scope::gpu},
    {"dispatch", "CTA dispatch", "CTAs", Scope::gpu},
    {"nvlink", "NVLink", "bytes in the busier direction", Scope::gpu},
    {"network", "network", "bytes in the busier direction", Scope::gpu},
    {"pcie", "PCIe", "bytes in the busier direction", Scope::gpu},
}};

/// The solver relies on the order of Resource: an SM's pipes, its L2 port, then the shared ones.
inline constexpr Resource kFirstShared = Resource::l2;
static_assert([] {
  bool ordered = static_cast<int>(Resource::l2_port) == static_cast<int>(Resource::tmem) + 1 &&
                 static_cast<int>(kFirstShared) == static_cast<int>(Resource::l2_port) + 1;
  for (std::size_t i = 0; i < kResources.size(); ++i) {
    ordered = ordered && (kResources[i].scope == Scope::sm) == (kEvery<Resource>[i] < kFirstShared);
  }
  return ordered;
}());

constexpr const ResourceInfo& info(Resource resource) {
  return kResources[static_cast<std::size_t>(resource)];
}

/// Work, in each resource's unit.
using Demand = Amounts<Resource>;

/// Kinds of dependent wait. A kernel counts them and the machine prices them, so that a change to
/// the hardware's latencies reaches every kernel.
enum class Wait : std::uint8_t {
  cycle,       ///< one SM cycle of serial instructions
  mma,         ///< the tensor pipeline's depth
  async_copy,  ///< what an asynchronous copy and its barrier add to a memory access
  l2,          ///< a load that hits L2
  dram,        ///< a load that misses it
  nvlink,      ///< a store reaching a GPU of the same domain, and being seen there
  network,     ///< the same, between domains
  pcie,        ///< the same, between the GPUs of one host that have no NVLink
  count_
};

using Latency = Amounts<Wait>;

/// A bottleneck that time is attributed to: every Resource, with the same value, and four more.
enum class Limiter : std::uint8_t { latency = kCountOf<Resource>, launch, power, host, count_ };

constexpr Limiter limiter_of(Resource resource) { return static_cast<Limiter>(resource); }

constexpr std::string_view name(Limiter limiter) {
  if (limiter == Limiter::latency) return "latency";
  if (limiter == Limiter::launch) return "launch";
  if (limiter == Limiter::power) return "power";
  if (limiter == Limiter::host) return "host";
  return info(static_cast<Resource>(limiter)).name;
}

}  // namespace warpline
