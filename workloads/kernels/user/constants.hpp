// A kernel's [constants] as a kind of recipe, so that --set, hardware files and `calibrate` reach
// them as recipes.kernel.file_STEM.NAME.
#pragma once

#include <memory>

#include "workloads/kernels/user/problem.hpp"
#include "workloads/platform.hpp"

namespace warpline {

struct KernelConstants {
  std::string name;  ///< the description's path
  std::shared_ptr<const KernelDescription> description;
  std::vector<double> values;  ///< in the order of the description's constants
  std::shared_ptr<const Schema<KernelConstants>> keys;

  [[nodiscard]] const Schema<KernelConstants>& own_schema() const { return *keys; }
  /// It is empty, since no key is common to all kernels.
  static const Schema<KernelConstants>& schema();
  static const RecipeFamily& family() { return recipe_family("kernel", "file"); }
  static KernelConstants load(std::string_view path, GpuFile& gpu);
};

/// The path that the kernel's constants are named after; empty if it has no constants or no file.
std::string constants_path(const UserKernel& kernel);
void prepare_constants(const UserKernel& kernel, Platform& platform);

}  // namespace warpline
