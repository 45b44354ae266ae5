#include "workloads/kernels/user/values.hpp"

#include <cmath>

#include <fmt/format.h>

#include "workloads/kernels/user/constants.hpp"

namespace warpline {
namespace {

/// Uses the platform's copy of the constants, which --set and calibration may have changed, or else
/// the file's own values.
void assign_constants(Calculator& values, const KernelDescription& description,
                      const Platform& platform) {
  if (description.constants.empty()) return;
  const auto* loaded = platform.find_recipe<KernelConstants>([&](const KernelConstants& other) {
    return other.name == description.path &&
           (other.description.get() == &description || other.description->text == description.text);
  });
  for (std::size_t i = 0; const KernelConstant& constant : description.constants)
    values.set(constant.slot,
               loaded != nullptr ? loaded->values[i++] : constant.on(platform.gpu()));
}

void check_given_size(const GivenSize& given, const KernelDescription& description) {
  const NamedFormula* size = description.size(given.name);
  if (size == nullptr) {
    throw InputError(
        description.path + ": " + unknown("size", given.name, description.size_names()),
        given.name);
  }
  std::string_view wanted;
  if ((size->kind == Kind::choice) != (given.kind == Kind::choice)) {
    wanted = size->kind == Kind::choice ? "a data type" : "a number";
  } else if (size->kind == Kind::count && given.value != std::floor(given.value)) {
    wanted = "a whole number";
  }
  if (!wanted.empty())
    throw InputError(fmt::format("{} must be {}", size->formula.place, wanted), given.name);
}

}  // namespace

const KernelDescription& description_of(const UserKernel& kernel) {
  if (kernel.description) return *kernel.description;
  throw MissingInput("file is missing: kernel needs a TOML file that describes the kernel", "file");
}

void assign_values(Calculator& values, const UserKernel& kernel, const Platform& platform) {
  const KernelDescription& description = description_of(kernel);
  for (const GivenSize& given : kernel.sizes) check_given_size(given, description);
  for (const GpuValue& value : description.gpu_values) values.set(value.slot, value.on(platform));
  assign_constants(values, description, platform);
  for (const NamedFormula& named : description.named) {
    const auto given = std::ranges::find(kernel.sizes, named.name, &GivenSize::name);
    values.set(named.slot, given != kernel.sizes.end() ? given->value : values.any(named.formula));
  }
}

}  // namespace warpline
