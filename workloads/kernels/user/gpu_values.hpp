// What a kernel's formulas may read of the GPU: a hardware key such as sm.count, a capability such
// as gpu.tcgen05, or a built-in recipe's constant.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "workloads/platform.hpp"

namespace warpline {

class GpuValue {
 public:
  /// Throws an InputError with the nearest name.
  GpuValue(std::string name, std::size_t value_slot);

  /// In its base unit. It is NaN for the constant of a recipe that does not run on this GPU.
  [[nodiscard]] double on(const Platform& platform) const;

  std::size_t slot;

 private:
  /// A recipe's key is slow to look up, and depends only on the GPU's family.
  struct RecipeKey {
    std::once_flag sought;
    std::optional<Platform::Key> key;
  };

  std::string name_;
  const Field<GpuSpec>* field_;
  mutable std::array<RecipeKey, 3> recipe_keys_;  ///< by MmaKind
};

}  // namespace warpline
