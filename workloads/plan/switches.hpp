// The ways in which serving engines speed a step up. Each can be switched on or off.
#pragma once

#include <optional>

#include "base/schema.hpp"

namespace warpline {

/// A switch that is not set follows the engine's recipe, or is off where there is no engine.
struct Switches {
  std::optional<bool> fuse_norms;
  std::optional<bool> fuse_routing;
  std::optional<bool> overlap_shared;
  std::optional<bool> dependent_launch;

  /// With every switch that is not set taken from `usual`.
  [[nodiscard]] Switches or_else(const Switches& usual) const;

  static const Schema<Switches>& schema();
};

}  // namespace warpline
