#include <cmath>

#include <fmt/core.h>

#include "sim/occupancy.hpp"
#include "workloads/kernels/user/constants.hpp"
#include "workloads/kernels/user/lower.hpp"
#include "workloads/kernels/user/sizes.hpp"
#include "workloads/kernels/user/values.hpp"

namespace warpline {
namespace {

constexpr auto kUserKernelOf = [](auto& item) -> auto& {
  return std::get<UserKernel>(item.problem);
};

/// Calls `take` with each size that was given or has a plain default, in the file's order.
template <class Take>
void for_each_known_size(const UserKernel& kernel, Take take) {
  for (const std::string_view name : size_names(kernel)) {
    const FieldInfo field = *size_field(kernel, name);
    if (const Value value = get_size(kernel, field); !field.is_unset(value)) take(field, value);
  }
}

Counts user_kernel_sizes(const Case& item) {
  Counts sizes;
  for_each_known_size(kUserKernelOf(item), [&](const FieldInfo& field, const Value& value) {
    if (field.kind == Kind::count) sizes.push_back(std::get<Count>(value));
  });
  return sizes;
}

std::string describe_user_kernel(const Case& item) {
  std::vector<std::string> sizes;
  for_each_known_size(kUserKernelOf(item), [&](const FieldInfo& field, const Value& value) {
    sizes.push_back(field.name + ' ' + field.format(value));
  });
  const std::string& title = description_of(kUserKernelOf(item)).title;
  return sizes.empty() ? title : fmt::format("{} ({})", title, join(sizes));
}

std::string describe_user_launch(const Lowered& lowered, const Machine& machine) {
  const Kernel& kernel = lowered.kernels[lowered.main];
  return fmt::format("{}; {} on each SM, with {} of shared memory", describe_grid(lowered, machine),
                     occupancy(kernel, machine).ctas_per_sm,
                     format_quantity(real(kernel.footprint.smem_bytes), Dimension::bytes, 4));
}

void lower_user_kernel_case(const Case& item, const Platform& platform, Lowered& lowered) {
  if (!item.impl.empty() && item.impl != kOwnImpl) {
    throw InputError(
        fmt::format("impl is '{}', and kernel takes none: its file is its recipe", item.impl),
        "impl");
  }
  lower_user_kernel(kUserKernelOf(item), item.run.replay_copies, platform, lowered);
}

std::vector<std::string> user_kernel_notes(const Case& /*item*/, const Lowered& /*lowered*/,
                                           const Platform& /*platform*/) {
  return {
      "The time covers only the work and the waits that the kernel's file states. To check it, "
      "give measured times to validate or calibrate."};
}

}  // namespace

Operation kernel_operation() {
  return {.name = "kernel",
          .summary = "Predict a kernel of your own, which a TOML file describes",
          .example = "--hw h100 --file gemm_swiglu",
          .blank = {UserKernel{}},
          .parameters =
              with_common_parameters(Schema<Case>().nest("", kUserKernelOf, UserKernel::schema())),
          .prepare = [](const Case& item,
                        Platform& platform) { prepare_constants(kUserKernelOf(item), platform); },
          .sizes = user_kernel_sizes,
          .lower = lower_user_kernel_case,
          .describe_problem = describe_user_kernel,
          .describe_mapping = describe_user_launch,
          .notes = user_kernel_notes,
          .passed_on = no_notes};
}

}  // namespace warpline
