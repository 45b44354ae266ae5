#include "workloads/plan/switches.hpp"

namespace warpline {

Switches Switches::or_else(const Switches& usual) const {
  const auto pick = [&](std::optional<bool> Switches::*which) {
    return this->*which ? this->*which : usual.*which;
  };
  return {pick(&Switches::fuse_norms), pick(&Switches::fuse_routing),
          pick(&Switches::overlap_shared), pick(&Switches::dependent_launch)};
}

const Schema<Switches>& Switches::schema() {
  constexpr Rule kSwitch{.optional = true};
  static const auto schema =
      Schema<Switches>()
          .add("fuse_norms", &Switches::fuse_norms,
               "one kernel does the all-reduce, the residual, the norm and the next cast", kSwitch)
          .add("fuse_routing", &Switches::fuse_routing,
               "the router's kernel goes on to pick the experts and their replicas", kSwitch)
          .add("overlap_shared", &Switches::overlap_shared,
               "shared experts run beside the routed ones, on a second stream", kSwitch)
          .add("dependent_launch", &Switches::dependent_launch,
               "each kernel is launched while the one before still runs (Hopper and later)",
               kSwitch);
  return schema;
}

}  // namespace warpline
