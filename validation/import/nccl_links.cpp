#include "validation/import/nccl_links.hpp"

#include <numeric>

#include <fmt/core.h>

namespace warpline {

HostLinks links_of_hosts(std::span<const Count> hosts, std::string_view device) {
  constexpr Count kMostInUsualHost = 8;
  if (hosts.empty()) return {};
  const std::string_view builtin = gpu_shelf().builtin_name(device);
  const GpuSpec& gpu = shared_platform(builtin.empty() ? "h100" : builtin)->gpu();
  const Count domain = domain_link_spec(gpu).domain;
  const Count ranks = std::accumulate(hosts.begin(), hosts.end(), Count{0});
  const Count host_count = std::ssize(hosts);
  if (domain > kMostInUsualHost) {
    if (host_count == 1) return {};
    return {.warning =
                fmt::format("its {} are taken to share NVLink domains of {} GPUs; if they do "
                            "not, give --set nvlink.domain={}",
                            counted(host_count, "host"), domain, std::ranges::max(hosts))};
  }

  HostLinks links;
  const auto [fewest, most] = std::ranges::minmax(hosts);
  if (most > fewest + 1) {
    links.warning = fmt::format(
        "its hosts have from {} to {} ranks, and the model spreads them evenly", fewest, most);
  }
  // A stride needs no change to the hardware, so it is preferred if it gives the right host count.
  const Count each = ceil_div(ranks, host_count);
  const Count stride = host_count == 1 ? 1 : std::max<Count>(domain / each, 1);
  if (topology_of(ranks, gpu, stride).domains != host_count) {
    const bool on_pcie = domain_link(gpu) == Resource::pcie;
    links.fact = {on_pcie ? "pcie.domain" : "nvlink.domain", std::to_string(each)};
  } else if (stride > 1) {
    links.fact = {"stride", std::to_string(stride)};
  }
  return links;
}

}  // namespace warpline
