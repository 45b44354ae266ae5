// Which links a collective's ranks are joined by, from the hosts that they ran on.
#pragma once

#include "validation/import/recording.hpp"

namespace warpline {

struct HostLinks {
  /// The parameter or setting that spreads the GPUs over those hosts; none if the default does.
  std::optional<Assignment> fact;
  std::string warning;
};

/// `hosts` has each host's count of ranks, or is empty if they are not known.
HostLinks links_of_hosts(std::span<const Count> hosts, std::string_view device);

}  // namespace warpline
